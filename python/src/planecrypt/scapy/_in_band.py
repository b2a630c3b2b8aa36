"""In-band control of a switch's registers, and queries to the cache that uses them."""

from scapy.fields import (
    BitEnumField,
    BitField,
    IntField,
    PacketListField,
    ShortField,
    XIntField,
    XLongField,
    XShortField,
)

from ._layer import VERSION, Layer, bind_ethertype

_BANKS = 8
_KINDS = ("request", "done", "stale", "trigger", "copy")


class InBandOperation(Layer):
    """What to do to one register. Register n is row n // 8 of bank n % 8."""

    name = "planecrypt in-band operation"
    HEADER_LEN = 6
    fields_desc = [
        BitEnumField("code", 0, 4, {0: "nothing", 1: "read", 2: "write"}),
        BitField("row", 0, 12),
        XIntField("word", 0),
    ]


class InBand(Layer):
    """The frame inside a sealed one. `operations` go by bank; those left out do nothing."""

    name = "planecrypt in-band"
    HEADER_LEN = 29 + _BANKS * InBandOperation.HEADER_LEN
    FIRST_BYTES = range(0x10, 0x20)
    fields_desc = [
        BitField("version", VERSION, 4),
        BitEnumField("kind", 0, 4, dict(enumerate(_KINDS))),
        XShortField("reply_key", 0),
        ShortField("slot", 0),
        XLongField("epoch", 0),
        IntField("sequence", 0),
        XIntField("ticket", 0),
        IntField("commits", 0),
        XIntField("noted", 0),
        PacketListField("operations", [], InBandOperation, count_from=lambda _: _BANKS),
    ]

    def post_build(self, pkt: bytes, pay: bytes) -> bytes:
        if len(pkt) > self.HEADER_LEN:
            raise ValueError(f"there are {_BANKS} banks, not {len(self.operations)}")
        return pkt.ljust(self.HEADER_LEN, b"\0") + pay

    def mysummary(self) -> str:
        return self.sprintf("InBand %InBand.kind% sequence=%InBand.sequence%")


class CacheQuery(Layer):
    """A question to the key-value cache, or the switch's answer."""

    name = "planecrypt cache query"
    HEADER_LEN = 15
    FIRST_BYTES = range(0x10, 0x20)
    fields_desc = [
        BitField("version", VERSION, 4),
        BitEnumField("kind", 0, 4, {0: "get", 1: "hit"}),
        ShortField("row", 0),
        XIntField("key", 0),
        XLongField("value", 0),
    ]

    def mysummary(self) -> str:
        return self.sprintf("CacheQuery %CacheQuery.kind% key=%CacheQuery.key%")


bind_ethertype(InBand, 0x1235)
bind_ethertype(CacheQuery, 0x1236)
