"""A folder in which to run the `planecrypt` command, and captures as lists of frames."""

import os
import shutil
import struct
import subprocess
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("PLANECRYPT_BINARY") or shutil.which("planecrypt")
SUITES = [
    *("chacha20-poly1305", "xchacha20-poly1305", "xforro14-poly1305"),
    *("ascon-aead128", "ascon128-v12", "aegis-128l"),
]
CIPHERS = [
    *("chacha8", "chacha12", "chacha20", "forro6", "forro10", "forro14"),
    *("xote6", "xote10", "xote14", "xchacha20", "xforro14"),
]
# Scapy would ask the network for an address that it is not given.
ADDRESSES = {"dst": "02:00:00:00:00:02", "src": "02:00:00:00:00:01"}


def datagram(payload, port=6000):
    from scapy.layers.inet import IP, UDP
    from scapy.layers.l2 import Ether

    ip = IP(src="192.0.2.1", dst="192.0.2.2")
    return bytes(Ether(**ADDRESSES) / ip / UDP(sport=5000, dport=port) / payload)


class Lab:
    def __init__(self, folder):
        self.folder = folder
        self.key = folder / "lab.key"
        self.run("keygen -o lab.key")

    def run(self, line, status=0):
        command = [BINARY, *line.split()]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == status, (line, done.stdout, done.stderr)
        return done.stdout.strip()

    @contextmanager
    def running(self, line, greets=True):
        """Runs a command until the block ends, and starts the block once it has said a line."""
        command = [BINARY, *line.split()]
        with subprocess.Popen(command, cwd=self.folder, stdout=subprocess.PIPE) as process:
            try:
                assert not greets or process.stdout.readline(), line
                yield
            finally:
                process.kill()

    def write(self, name, frames, snap=1 << 18):
        records = (
            struct.pack("<IIII", 0, 0, len(frame[:snap]), len(frame)) + frame[:snap]
            for frame in map(bytes, frames)
        )
        header = struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, snap, 1)
        (self.folder / name).write_bytes(header + b"".join(records))
        return self.folder / name

    def read(self, name):
        capture, at, frames = (self.folder / name).read_bytes(), 24, []
        while at < len(capture):
            (length,) = struct.unpack_from("<I", capture, at + 8)
            frames.append(capture[at + 16 : at + 16 + length])
            at += 16 + length
        return frames

    def through(self, line, frames):
        """What a command over captures makes of `frames`."""
        self.write("in.pcap", frames)
        self.run(f"{line} in.pcap out.pcap")
        return self.read("out.pcap")

    def calc(self, algorithm, flags="", **inputs):
        options = " ".join(f"--{name}={value.hex()}" for name, value in inputs.items())
        return bytes.fromhex(self.run(f"calc {algorithm} {flags} {options}"))

    def alone(self):
        """An environment with this folder as its home, and without any installed dissector."""
        path = f"{Path(BINARY).parent}:{os.environ['PATH']}"
        home = str(self.folder)
        return {**os.environ, "HOME": home, "WIRESHARK_PLUGIN_DIR": f"{home}/none", "PATH": path}
