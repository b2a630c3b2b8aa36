"""What can become of a frame."""

from collections import Counter
from enum import Enum


class Drop(Enum):
    """Why a frame was dropped. The values are the names in the command's reports."""

    TRUNCATED = "truncated"
    TOO_LONG = "too_long"
    NO_ROOM = "no_room"
    NOT_SEALED = "not_sealed"
    NOT_ENCRYPTED = "not_encrypted"
    NOT_ETHERNET = "not_ethernet"
    UNKNOWN_VERSION = "unknown_version"
    UNKNOWN_SUITE = "unknown_suite"
    UNKNOWN_KEY = "unknown_key"
    BAD_TAG = "bad_tag"
    REPLAYED = "replayed"
    TOO_OLD = "too_old"
    TOO_MANY_STREAMS = "too_many_streams"
    NO_NONCE = "no_nonce"
    BAD_DIGEST = "bad_digest"
    MALFORMED = "malformed"
    FRAGMENT = "fragment"
    TOO_SHORT = "too_short"
    FAILED = "failed"

    def __bool__(self) -> bool:
        """False, so that `if result:` does not take a drop for a frame."""
        return False


class Passed(bytes):
    """A frame that a digest function left unchanged and UNCHECKED: not UDP, or in no flow."""

    __slots__ = ()


class DropError(Exception):
    """Some frames of a batch were dropped.

    `results` has each frame or its `Drop`, as `Function.apply` gives them. Take the good frames
    from there: an `Opener` would refuse them a second time.
    """

    def __init__(self, results: list[bytes | Drop]) -> None:
        super().__init__()
        self.results = results

    @property
    def drops(self) -> dict[int, Drop]:
        """The reasons, by the frames' places in the batch."""
        return {index: it for index, it in enumerate(self.results) if isinstance(it, Drop)}

    def __str__(self) -> str:
        drops = self.drops
        counts = Counter(drop.value for drop in drops.values()).most_common()
        reasons = ", ".join(f"{count} {reason}" for reason, count in counts)
        first = min(drops, default=None)
        return f"dropped {len(drops)} of {len(self.results)} frames, from index {first}: {reasons}"

    def __reduce__(self) -> tuple[type["DropError"], tuple[list[bytes | Drop]]]:
        return type(self), (self.results,)
