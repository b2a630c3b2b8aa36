"""Drives the simulator's P4Runtime server with finsy.

Usage: finsy_client.py ADDRESS P4INFO, where ports 0 to 2 are cabled to h0 to h2.
"""

import asyncio
import socket
import sys
from pathlib import Path

import finsy as fy  # type: ignore[import-not-found, unused-ignore]

ETHERTYPE = 0x88B7


def leaves_by(ports: list[int], destination: int, source: int = 2) -> None:
    """Sends a frame into port 0, and expects it from each of `ports`."""
    frame = b"".join(
        [destination.to_bytes(6), source.to_bytes(6), ETHERTYPE.to_bytes(2), bytes(46)]
    )
    cables = [socket.socket(socket.AF_PACKET, socket.SOCK_RAW) for _ in range(3)]
    for port, cable in enumerate(cables):
        cable.bind((f"h{port}", ETHERTYPE))
        cable.settimeout(60)
    cables[0].send(frame)
    for port in ports:
        assert cables[port].recv(2048) == frame


def route(destination: str, port: int) -> fy.P4TableEntry:
    return fy.P4TableEntry(
        "routes", match=fy.Match(dst=destination), action=fy.Action("send", port=port)
    )


def rule(priority: int, port: int) -> fy.P4TableEntry:
    match = fy.Match(src="0x10/&0xf0", ethertype=(0x8000, 0x9000), ingress_port=0)
    return fy.P4TableEntry(
        "rules", match=match, priority=priority, action=fy.Action("send", port=port)
    )


async def drive(switch: fy.Switch) -> None:
    assert switch.is_primary
    await switch.insert(
        [route("0x020000000000/8", 1), route("0x020100000000/16", 2), rule(5, 1), rule(9, 2)]
    )
    leaves_by([1], 0x0200_0000_0001)
    leaves_by([2], 0x0201_0000_0001)
    leaves_by([2], 0x0200_0000_0001, source=0x12)
    await switch.delete([rule(9, 2)])
    leaves_by([1], 0x0201_0000_0001, source=0x12)
    await switch.modify([route("0x020000000000/8", 2)])
    leaves_by([2], 0x0200_0000_0001)

    await switch.insert([fy.P4MulticastGroupEntry(3, replicas=[1, 2])])
    await switch.modify(
        [fy.P4TableEntry("routes", is_default_action=True, action=fy.Action("flood", group=3))]
    )
    leaves_by([1, 2], 0xFFFF_FFFF_FFFF)

    [counter] = [entry async for entry in switch.read(fy.P4CounterEntry("arrivals", index=0))]
    assert (counter.packet_count, counter.byte_count) == (6, 360), counter
    [left] = [entry async for entry in switch.read(fy.P4TableEntry("rules"))]
    assert left.encode(switch.p4info) == rule(5, 1).encode(switch.p4info), left

    try:
        await switch.write([+route("0x040000000000/8", 1), +rule(5, 1), -rule(6, 1)])
    except fy.P4ClientError as error:
        codes = {index: detail.canonical_code.name for index, detail in error.details.items()}
        assert codes == {1: "ALREADY_EXISTS", 2: "NOT_FOUND"}, codes
    else:
        raise AssertionError("a bad batch succeeded")
    assert len([entry async for entry in switch.read(fy.P4TableEntry())]) == 4
    await read_selectively(switch)


async def read_selectively(switch: fy.Switch) -> None:
    noted = route("0x050000000000/8", 1)
    noted.action, noted.metadata = fy.Action("flood", group=3), b"a note"
    await switch.insert([noted])
    wanted = fy.P4TableEntry("routes", action=fy.Action("flood"))
    assert [entry.metadata async for entry in switch.read(wanted)] == [b"a note"]

    found = []
    try:
        async for entry in switch.read([wanted, fy.P4CounterEntry("arrivals", index=-1)]):
            found.append(entry)
    except fy.P4ClientError as error:
        codes = {index: detail.canonical_code.name for index, detail in error.details.items()}
        assert (len(found), codes) == (1, {1: "INVALID_ARGUMENT"}), (found, codes)
    else:
        raise AssertionError("a bad read succeeded")


async def main(address: str, p4info: Path) -> None:
    options = fy.SwitchOptions(
        device_id=0, p4info=p4info, p4blob=Path(__file__).with_name("router.p4")
    )
    async with fy.Switch("first", address, options) as first:
        await drive(first)
        async with fy.Switch("second", address, fy.SwitchOptions(device_id=0)) as second:
            assert not second.is_primary
            assert second.p4info.tables["routes"].size == 4


if __name__ == "__main__":
    asyncio.run(asyncio.wait_for(main(sys.argv[1], Path(sys.argv[2])), 300))
