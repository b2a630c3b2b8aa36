"""The cipher frame, encrypted or in its clear form."""

from scapy.fields import BitField, ByteEnumField, ShortField, XShortField
from scapy.layers.l2 import Ether
from scapy.packet import Packet, Raw

from ._layer import VERSION, Bytes, Layer, bind_ethertype

_ROW_LEN = 16
_ALGORITHMS = (
    *("chacha8", "chacha12", "chacha20"),
    *("forro6", "forro10", "forro14"),
    *("xote6", "xote10", "xote14"),
    *("xchacha20", "xforro14"),
)


class CipherFrame(Layer):
    """A payload under a bare stream cipher, or with `clear=1` one for a switch to encrypt.

    Unless they are set, `ethertype`, `length` and the padding follow from the layers above.
    """

    name = "planecrypt cipher"
    HEADER_LEN = 20
    FIRST_BYTES = (0x10, 0x11)
    fields_desc = [
        BitField("version", VERSION, 4),
        BitField("reserved", 0, 3),
        BitField("clear", 0, 1),
        ByteEnumField("algorithm", 3, dict(enumerate(_ALGORITHMS, 1))),
        XShortField("key_id", 0),
        XShortField("ethertype", None),
        ShortField("length", None),
        Bytes("nonce", 12),
    ]

    def post_build(self, pkt: bytes, pay: bytes) -> bytes:
        if self.ethertype is None:
            ethertype: int = self.payload.overload_fields.get(Ether, {}).get("type", 0)
            pkt = pkt[:4] + ethertype.to_bytes(2, "big") + pkt[6:]
        if self.length is None:
            pkt = pkt[:6] + len(pay).to_bytes(2, "big") + pkt[8:]
            pay += bytes(-len(pay) % _ROW_LEN)
        return pkt + pay

    def extract_padding(self, s: bytes) -> tuple[bytes, bytes | None]:
        end = self.length if self.clear else self.length + -self.length % _ROW_LEN
        return s[:end], s[end:]

    def guess_payload_class(self, payload: bytes) -> type[Packet]:
        return Ether(type=self.ethertype).guess_payload_class(payload) if self.clear else Raw

    def mysummary(self) -> str:
        form = "clear" if self.clear else "encrypted"
        return self.sprintf(f"CipherFrame %CipherFrame.algorithm% {form} key=%CipherFrame.key_id%")


bind_ethertype(CipherFrame, 0x88B6)
