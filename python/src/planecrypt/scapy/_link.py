"""A link's control messages: its handshake and its keepalives."""

from scapy.fields import (
    ByteEnumField,
    ByteField,
    LongField,
    MACField,
    ShortField,
    XByteField,
    XShortField,
)
from scapy.packet import Packet

from ._layer import SUITES, VERSION, Bytes, Layer

FIRST_BYTE = VERSION << 4
_KINDS = {1: "initiation", 2: "retry", 3: "response", 4: "keepalive"}


def _start(kind: int) -> tuple[XByteField, ByteEnumField]:
    return XByteField("marker", FIRST_BYTE), ByteEnumField("kind", kind, _KINDS)


def _noise() -> tuple[Bytes, ...]:
    return Bytes("ephemeral", 32), Bytes("offer", 35), Bytes("tag", 16)


class LinkInitiation(Layer):
    """The first Noise message. `offer` is encrypted."""

    name = "planecrypt link initiation"
    HEADER_LEN = 85
    fields_desc = [*_start(1), *_noise()]

    def hashret(self) -> bytes:
        return bytes(self.ephemeral[:16])


class _Answer(Layer):
    """Names the initiation that it answers by the start of its ephemeral key."""

    def hashret(self) -> bytes:
        return bytes(self.attempt)

    def answers(self, other: Packet) -> int:
        return isinstance(other, LinkInitiation) and other.hashret() == self.hashret()


class LinkRetry(_Answer):
    """The answer to an initiation with the wrong cookie or the wrong suite."""

    name = "planecrypt link retry"
    HEADER_LEN = 51
    fields_desc = [
        *_start(2),
        Bytes("attempt", 16),
        Bytes("cookie", 16),
        ByteEnumField("suite", 1, SUITES),
        Bytes("tag", 16),
    ]


class LinkResponse(_Answer):
    """The second Noise message. `offer` is encrypted."""

    name = "planecrypt link response"
    HEADER_LEN = 101
    fields_desc = [*_start(3), Bytes("attempt", 16), *_noise()]


class LinkKeepalive(Layer):
    """Shows that the sender holds a session's keys. `answer` asks for one back."""

    name = "planecrypt link keepalive"
    HEADER_LEN = 37
    fields_desc = [
        *_start(4),
        XShortField("key_id", 0),
        ByteField("answer", 0),
        LongField("counter", 0),
        ShortField("max_frame", 0),
        MACField("mac", "00:00:00:00:00:00"),
        Bytes("tag", 16),
    ]


BY_KIND: dict[int, type[Layer]] = {
    1: LinkInitiation,
    2: LinkRetry,
    3: LinkResponse,
    4: LinkKeepalive,
}
