"""Tells apart the frames that share the sealed frame's ethertype, or a link's UDP port."""

from scapy.layers.inet import UDP
from scapy.packet import Packet, Raw, bind_bottom_up, bind_top_down

from . import _link
from ._layer import CARRIERS
from ._message import AsconMessage
from ._sealed import Sealed

_ETHERTYPE = 0x88B5
_USUAL_PORT = 5188
_IN_UDP: list[type[Packet]] = [Sealed, *_link.BY_KIND.values()]
_IN_ETHERNET: list[type[Packet]] = [AsconMessage, *_IN_UDP]


class _ByFirstByte(Packet):
    @classmethod
    def dispatch_hook(cls, _pkt: bytes = b"", *_: object, **__: object) -> type[Packet]:
        if len(_pkt) < 2:
            return Raw
        if _pkt[0] == _link.FIRST_BYTE:
            return _link.BY_KIND.get(_pkt[1], Raw)
        layers = (layer for layer in (Sealed, AsconMessage) if _pkt[0] in layer.FIRST_BYTES)
        return next(layers, Raw)


def bind_udp_port(port: int) -> None:
    """Reads UDP to or from `port` as a link's traffic. Port 5188 is bound already."""
    bind_bottom_up(UDP, _ByFirstByte, dport=port)
    bind_bottom_up(UDP, _ByFirstByte, sport=port)


bind_udp_port(_USUAL_PORT)
for _layer in _IN_UDP:
    bind_top_down(UDP, _layer, sport=_USUAL_PORT, dport=_USUAL_PORT)
for _carrier, _field in CARRIERS:
    bind_bottom_up(_carrier, _ByFirstByte, **{_field: _ETHERTYPE})
    for _layer in _IN_ETHERNET:
        bind_top_down(_carrier, _layer, **{_field: _ETHERTYPE})
