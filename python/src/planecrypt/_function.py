"""Running any function over a batch."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NoReturn, SupportsBytes, TypeAlias, cast

from . import _native
from ._results import Drop, DropError, Passed

Frame: TypeAlias = bytes | bytearray | memoryview | SupportsBytes
"""A whole Ethernet frame. A Scapy packet will do."""


class Function:
    """A packet function with its keys, which are wiped when it is collected.

    A call releases the GIL. Threads may share a function, and then take turns.
    """

    __slots__ = ("_handle",)

    def __init__(self, handle: _native.FunctionHandle) -> None:
        self._handle = handle

    def apply(self, frames: Iterable[Frame]) -> list[bytes | Drop]:
        """Gives, in order, what each frame became or why it was dropped."""
        return self._run(frames)[0]

    def _run(self, frames: Iterable[Frame]) -> tuple[list[bytes | Drop], bool]:
        """The results, and whether any is a drop."""
        if isinstance(frames, (bytes, bytearray, memoryview, str)):
            raise TypeError(f"expected a list of frames, not one {type(frames).__name__}")
        made, remarks = _native.apply(self._handle, frames)
        results, has_drops = cast("list[bytes | Drop]", made), False
        for index, verdict in remarks:
            if verdict == "passed":
                results[index] = Passed(made[index])
            else:
                results[index], has_drops = Drop(verdict), True
        return results, has_drops

    def _run_strictly(self, frames: Iterable[Frame]) -> list[bytes]:
        results, has_drops = self._run(frames)
        if has_drops:
            raise DropError(results)
        return cast("list[bytes]", results)

    def __repr__(self) -> str:
        return f"<planecrypt.{type(self).__name__}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{type(self).__name__} cannot be pickled or copied: make another")


def bounded(name: str, value: int, least: int, most: int) -> int:
    """Refuses a number that C would cut short."""
    if not least <= value <= most:
        raise ValueError(f"{name} must be from {least} to {most}, not {value}")
    return value
