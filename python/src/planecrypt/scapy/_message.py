"""The message that a switch's Ascon program seals, opens or hashes."""

from scapy.fields import BitEnumField, FieldLenField, XShortField, XStrLenField

from ._layer import SUITES, Bytes, Layer, Length24

_FORMS = {0xB: "unhashed", 0xC: "hashed", 0xD: "plaintext", 0xE: "ciphertext"}
_ALGORITHMS = {1: "ascon-hash256", 2: "ascon-hash-v12", 4: SUITES[4], 5: SUITES[5]}
_PADDING_AND_RATE = {SUITES[4]: (b"\x01", 16), SUITES[5]: (b"\x80", 8)}


class AsconMessage(Layer):
    """One input with its own nonce and associated data. The lengths are filled in unless set."""

    name = "planecrypt Ascon message"
    HEADER_LEN = 40
    FIRST_BYTES = range(0xB0, 0xF0)
    fields_desc = [
        BitEnumField("form", 0xD, 4, _FORMS),
        BitEnumField("algorithm", 4, 4, _ALGORITHMS),
        XShortField("key_id", 0),
        FieldLenField("ad_length", None, length_of="ad"),
        Length24("length", "data"),
        Bytes("nonce", 16),
        Bytes("tag", 16),
        XStrLenField("ad", b"", length_from=lambda pkt: pkt.ad_length),
        XStrLenField("data", b"", length_from=lambda pkt: pkt.length),
    ]

    @property
    def digest(self) -> bytes:
        """A hash's result, which lies over the nonce and the tag."""
        return bytes(self.nonce + self.tag)

    @staticmethod
    def pad(ad: bytes, algorithm: str = "ascon-aead128") -> bytes:
        """Associated data with Ascon's padding, as the field `ad` must hold it."""
        if algorithm not in _PADDING_AND_RATE:
            raise ValueError(f"algorithm {algorithm!r}: expected {', '.join(_PADDING_AND_RATE)}")
        marker, rate = _PADDING_AND_RATE[algorithm]
        return ad + marker + bytes(-(len(ad) + 1) % rate) if ad else b""

    def mysummary(self) -> str:
        return self.sprintf("AsconMessage %AsconMessage.algorithm% %AsconMessage.form%")
