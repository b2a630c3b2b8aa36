"""Sealing and opening, and the bare stream ciphers."""

from collections.abc import Iterable
from typing import Literal, TypeAlias, get_args

from . import _native
from ._function import Frame, Function, bounded
from ._secret import Secret, handle_of

Direction: TypeAlias = Literal["stored", "forward", "reverse"]
"""Each has its own key, so that no frame can be reflected. Captures are "stored"."""

_ANY_ORDER = 2**32 - 1


def _number(direction: Direction) -> int:
    names = get_args(Direction)
    if direction not in names:
        raise ValueError(f"direction {direction!r}: expected {', '.join(names)}")
    return names.index(direction)


class Sealer(Function):
    """Encrypts and authenticates whole frames, as `planecrypt seal` does.

    After `os.fork` it raises `RuntimeError` in the child, where it would repeat nonces.
    """

    __slots__ = ()

    def __init__(
        self, secret: Secret, suite: str = "chacha20-poly1305", *, direction: Direction = "stored"
    ) -> None:
        super().__init__(_native.new_sealer(handle_of(secret), suite, _number(direction)))

    def seal(self, frames: Iterable[Frame]) -> list[bytes]:
        """Each frame, sealed and 54 bytes longer. Raises `DropError` at one of 16 MiB or more."""
        return self._run_strictly(frames)


class Opener(Function):
    """Checks and decrypts sealed frames of any suite, as `planecrypt open` does.

    It accepts each frame once, and none that is over `replay_window` frames behind the newest
    from its sealer. Without a window they may come in any order.
    """

    __slots__ = ()

    def __init__(
        self, secret: Secret, *, direction: Direction = "stored", replay_window: int | None = None
    ) -> None:
        window = _ANY_ORDER if replay_window is None else replay_window
        window = bounded("replay_window", window, 0, _ANY_ORDER)
        super().__init__(_native.new_opener(handle_of(secret), _number(direction), window))

    def open(self, frames: Iterable[Frame]) -> list[bytes]:
        """The inner frames. Raises `DropError` if any is forged, replayed or not sealed."""
        return self._run_strictly(frames)


class Encrypter(Function):
    """XORs a key stream into each payload, as `planecrypt cipher` does. It DETECTS NO CHANGE.

    After `os.fork` it raises `RuntimeError` in the child, where it would repeat nonces.
    """

    __slots__ = ()

    def __init__(self, secret: Secret, algorithm: str = "chacha20") -> None:
        super().__init__(_native.new_encrypter(handle_of(secret), algorithm))

    def encrypt(self, frames: Iterable[Frame]) -> list[bytes]:
        """The cipher frames. Raises `DropError` unless all have 14 to 65,549 bytes."""
        return self._run_strictly(frames)


class Decrypter(Function):
    """Undoes an `Encrypter` of any algorithm, as `planecrypt cipher --decrypt` does."""

    __slots__ = ()

    def __init__(self, secret: Secret) -> None:
        super().__init__(_native.new_decrypter(handle_of(secret)))

    def decrypt(self, frames: Iterable[Frame]) -> list[bytes]:
        """The inner frames. Raises `DropError` if any is no cipher frame of this secret."""
        return self._run_strictly(frames)
