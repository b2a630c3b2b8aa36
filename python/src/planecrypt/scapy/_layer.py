"""What all the layers share."""

from collections.abc import Container
from typing import ClassVar

from scapy.fields import FieldLenField, XStrFixedLenField
from scapy.layers.l2 import CookedLinux, CookedLinuxV2, Dot1AD, Dot1Q, Ether
from scapy.packet import Packet, bind_layers

VERSION = 1
SUITES = {
    1: "chacha20-poly1305",
    2: "xchacha20-poly1305",
    3: "xforro14-poly1305",
    4: "ascon-aead128",
    5: "ascon128-v12",
    6: "aegis-128l",
}
# The layers that an ethertype can come in, and their names for it.
CARRIERS: list[tuple[type[Packet], str]] = [
    (Ether, "type"),
    (Dot1Q, "type"),
    (Dot1AD, "type"),
    (CookedLinux, "proto"),
    (CookedLinuxV2, "proto"),
]


def bind_ethertype(layer: type[Packet], ethertype: int) -> None:
    """Makes `ethertype` announce `layer`, in reading and in building."""
    for carrier, field in CARRIERS:
        bind_layers(carrier, layer, {field: ethertype})


class Layer(Packet):
    """A header that is read whole or not at all, and has only padding after its fields."""

    HEADER_LEN: ClassVar[int]
    FIRST_BYTES: ClassVar[Container[int]] = range(256)

    def pre_dissect(self, s: bytes) -> bytes:
        # Scapy would fill the missing fields with their defaults. On an error it makes a `Raw`.
        if len(s) < self.HEADER_LEN:
            raise ValueError(f"{type(self).__name__} needs {self.HEADER_LEN} bytes, not {len(s)}")
        if s[0] not in self.FIRST_BYTES:
            raise ValueError(f"{type(self).__name__} cannot start with {s[0]:#04x}")
        return s

    def extract_padding(self, s: bytes) -> tuple[bytes, bytes | None]:
        return b"", s


class Bytes(XStrFixedLenField):
    """A fixed number of bytes, zeros by default. Scapy would cut or pad a wrong value."""

    def __init__(self, name: str, length: int) -> None:
        super().__init__(name, bytes(length), length)

    def addfield(self, pkt: Packet, s: bytes, val: bytes | None) -> bytes:
        if val is not None and len(val) != self.sz:
            raise ValueError(f"{self.name} has {self.sz} bytes, not {len(val)}")
        return super().addfield(pkt, s, val)


class Length24(FieldLenField):
    """A length in three bytes, which is that of another field unless it is set."""

    def __init__(self, name: str, length_of: str) -> None:
        super().__init__(name, None, length_of=length_of)

    def addfield(self, pkt: Packet, s: bytes, val: int | None) -> bytes:
        return s + self.i2m(pkt, val).to_bytes(3, "big")

    def getfield(self, pkt: Packet, s: bytes) -> tuple[bytes, int]:
        return s[3:], int.from_bytes(s[:3], "big")
