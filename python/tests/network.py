"""Frames from running links, fleets and clients, in a network namespace of the tests' own."""

import csv
import ctypes
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

CLONE_NEWNET = 0x40000000
ETH_P_ALL = 3
PATIENCE = 120


def isolate():
    """Moves this process to an empty network, which vanishes with it. Says whether it could."""
    if ctypes.CDLL(None).unshare(CLONE_NEWNET) != 0:
        return False
    ip("link set lo up")
    return True


def ip(line):
    subprocess.run(["ip", *line.split()], check=True)


def cable(one, other):
    ip(f"link add {one} up type veth peer name {other}")
    ip(f"link set {other} up")


class Tap:
    """Sees the frames of every interface, and sends on any."""

    def __init__(self):
        self.socket = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def send(self, interface, frame):
        self.socket.sendto(bytes(frame), (interface, 0))

    def collect(self, classify, kinds, again=lambda: None):
        """The first frame of each of `kinds`. It calls `again` now and then until they come."""
        found, due, deadline = {}, 0, time.monotonic() + PATIENCE
        self.socket.settimeout(0.1)
        while not found.keys() >= set(kinds):
            assert time.monotonic() < deadline, f"only {list(found)} of {kinds} came"
            if time.monotonic() > due:
                again()
                due = time.monotonic() + 0.2
            with suppress(TimeoutError):
                frame, (interface, *_) = self.socket.recvfrom(1 << 16)
                found.setdefault(classify(interface, frame), frame)
        return {kind: found[kind] for kind in kinds}


LINK_KINDS = {b"\x10\x01": "initiation", b"\x10\x02": "retry", b"\x10\x03": "response"}
LINK_KINDS[b"\x10\x04"] = "keepalive"


def link_frames(lab, ends, interfaces, start):
    """One frame of each kind that two ends exchange. Ours begin `start` bytes in."""

    def classify(interface, frame):
        if interface in interfaces and frame[12:14] == (b"\x88\xb5" if start == 14 else b"\x08\0"):
            is_sealed = frame[start] == 0x11 and len(frame) == start + 40 + len(inner)
            return "sealed" if is_sealed else LINK_KINDS.get(frame[start : start + 2])
        return None

    def send():
        # The device may not be there yet.
        with suppress(OSError):
            tap.send("pc0", inner)

    inner = bytes.fromhex("ffffffffffff 020000000009 88b7") + bytes(187)
    with Tap() as tap, ExitStack() as stack:
        for number, end in enumerate(ends):
            line = f"link up --key lab.key --tap pc{number} {end}"
            stack.enter_context(lab.running(line, greets=False))
        return tap.collect(classify, [*LINK_KINDS.values(), "sealed"], send)


@contextmanager
def fleet(lab):
    """A controller on c0, a verifier, and two devices beyond d0. Gives the devices' rows."""
    cable("c0", "up0")
    cable("d0", "d1")
    lab.run("fleet --dir fleet init")
    lab.run("prover simulate --devices 2 --export devices.csv")
    lab.run("fleet --dir fleet import devices.csv")
    lab.run("fleet --dir fleet add-verifier -o verifier.pem")
    trust = "--controller 127.0.0.1:7471 --ca fleet/ca.pem --identity verifier.pem"
    with (
        lab.running("prover simulate --devices 2 --tampered 1 --wire d1"),
        lab.running("fleet --dir fleet serve --wire c0 --interval 300ms --patience 100ms"),
        lab.running(f"fleet verifier --uplink up0 --devices d0 {trust}"),
    ):
        yield list(csv.DictReader((lab.folder / "devices.csv").read_text().splitlines()))
