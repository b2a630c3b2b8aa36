"""Hashes and MACs of UDP payloads."""

from collections.abc import Iterable
from typing import ClassVar

from . import _native
from ._function import Frame, Function, bounded
from ._secret import Secret, handle_of

# enum planecrypt_digest_flag
_CHECK, _FIELD, _PASS_FRAGMENTS = 1, 2, 4


class _Digester(Function):
    __slots__ = ()
    _FLAGS: ClassVar[int]

    def __init__(
        self,
        secret: Secret | None = None,
        algorithm: str | None = None,
        *,
        flows: Iterable[str] = (),
        field: int | None = None,
        mtu: int | None = None,
        pass_fragments: bool = False,
    ) -> None:
        """Takes the options of `planecrypt digest`.

        Args:
            secret: For "hmac-sha256", the only algorithm that authenticates.
            algorithm: By default "hmac-sha256" with a secret, and "sha256" without.
            flows: Rules such as "src=10.0.0.0/8,dport=53". Without any, every UDP flow.
            field: The digest's offset in the payload, if it is not to be a trailer.
            mtu: The longest IP packet that a trailer may make.
            pass_fragments: Lets IP fragments through unchecked, instead of dropping them.
        """
        flags = self._FLAGS
        flags |= 0 if field is None else _FIELD
        flags |= _PASS_FRAGMENTS if pass_fragments else 0
        super().__init__(
            _native.new_digester(
                algorithm,
                None if secret is None else handle_of(secret),
                (flows,) if isinstance(flows, str) else tuple(flows),
                flags,
                0 if field is None else bounded("field", field, 0, 0xFFFF),
                0 if mtu is None else bounded("mtu", mtu, 1, 0xFFFF),
            )
        )


class DigestWriter(_Digester):
    """Writes a hash or MAC of each UDP payload, as `planecrypt digest` does."""

    __slots__ = ()
    _FLAGS = 0

    def write(self, frames: Iterable[Frame]) -> list[bytes]:
        """The frames with their digests, or as `Passed`. Raises `DropError` if any is dropped."""
        return self._run_strictly(frames)


class DigestChecker(_Digester):
    """Checks digests and removes trailers, as `planecrypt digest --check` does."""

    __slots__ = ()
    _FLAGS = _CHECK

    def check(self, frames: Iterable[Frame]) -> list[bytes]:
        """The frames, as `Passed` if they were not checked. Raises `DropError` if any is wrong."""
        return self._run_strictly(frames)
