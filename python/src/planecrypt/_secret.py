"""The secret that a key file holds."""

from __future__ import annotations

import os
from typing import NoReturn

from . import _native


class Secret:
    """256 random bits, from which each function derives a key of its own.

    It is kept outside Python's heap, cannot be read back, and is wiped when it is collected.
    """

    __slots__ = ("_handle",)

    def __init__(self, secret: bytes) -> None:
        """Copies 32 random bytes. Python does not wipe the original, so prefer `read`."""
        self._handle = _native.secret_from_bytes(secret)

    @classmethod
    def _holding(cls, handle: _native.SecretHandle) -> Secret:
        secret = cls.__new__(cls)
        secret._handle = handle
        return secret

    @classmethod
    def generate(cls) -> Secret:
        """A new secret from the system's random generator."""
        return cls._holding(_native.secret_generate())

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Secret:
        """Reads a key file. Raises `OSError`, or `ValueError` if it holds no key."""
        return cls._holding(_native.secret_read(os.fsencode(path)))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes a key file of mode 0600. Raises `FileExistsError` rather than replace a file."""
        _native.secret_write(self._handle, os.fsencode(path))

    def __repr__(self) -> str:
        return "<planecrypt.Secret>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Secret cannot be pickled or copied: pass the path of its key file")


def handle_of(secret: Secret) -> _native.SecretHandle:
    """What the C API knows a secret by."""
    if not isinstance(secret, Secret):
        raise TypeError(f"expected a Secret, as from Secret.read, not {type(secret).__name__}")
    return secret._handle
