"""The sealed frame."""

from scapy.fields import BitEnumField, BitField, IntField, ShortField, XShortField, XStrLenField
from scapy.layers.inet import UDP
from scapy.packet import Packet

from ._layer import SUITES, VERSION, Bytes, Layer, Length24


class Sealed(Layer):
    """A whole inner frame, encrypted and authenticated. `length` is filled in unless it is set."""

    name = "planecrypt sealed"
    HEADER_LEN = 40
    FIRST_BYTES = range(0x11, 0x20)
    fields_desc = [
        BitField("version", VERSION, 4),
        BitEnumField("suite", 1, 4, SUITES),
        XShortField("key_id", 0),
        ShortField("link_type", 1),
        Length24("length", "ciphertext"),
        Bytes("stream_id", 12),
        IntField("counter", 0),
        Bytes("tag", 16),
        XStrLenField("ciphertext", b"", length_from=lambda pkt: pkt.length),
    ]

    def extract_padding(self, s: bytes) -> tuple[bytes, bytes | None]:
        # With UDP offloads, a capture shows a run of datagrams as one.
        return (s, None) if isinstance(self.underlayer, (UDP, Sealed)) else (b"", s)

    def default_payload_class(self, payload: bytes) -> type[Packet]:
        return Sealed

    def mysummary(self) -> str:
        return self.sprintf("Sealed %Sealed.suite% key=%Sealed.key_id% #%Sealed.counter%")
