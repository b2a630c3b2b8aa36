"""Frames that the product made, once for all the tests."""

import pytest

import network
from lab import BINARY, CIPHERS, SUITES, Lab, datagram

# Before Scapy is imported, since it reads the machine's interfaces.
IS_ISOLATED = network.isolate()


@pytest.fixture(scope="session")
def lab(tmp_path_factory):
    if BINARY is None:
        pytest.skip("planecrypt is not on the PATH, and $PLANECRYPT_BINARY is not set")
    return Lab(tmp_path_factory.mktemp("lab"))


@pytest.fixture(scope="session")
def isolated():
    if not IS_ISOLATED:
        pytest.skip("making a network namespace needs root")


@pytest.fixture(scope="session")
def plain():
    """More than a batch of the engine's, and of many lengths."""
    return [datagram(bytes([length % 256]) * length) for length in range(21, 1472, 10)]


@pytest.fixture(scope="session")
def sealed(lab, plain):
    return {suite: lab.through(f"seal --key lab.key --suite {suite}", plain) for suite in SUITES}


@pytest.fixture(scope="session")
def encrypted(lab, plain):
    return {name: lab.through(f"cipher --key lab.key --alg {name}", plain) for name in CIPHERS}


@pytest.fixture(scope="session")
def chacha_switch(lab):
    import switch

    return f"{switch.generate(lab, 'chacha20')} --key lab.key"


@pytest.fixture(scope="session")
def clear(lab, encrypted, chacha_switch):
    return lab.through(chacha_switch, encrypted["chacha20"][:1])[0]


@pytest.fixture(scope="session")
def messages(lab):
    import switch

    return switch.ascon_messages(lab)


@pytest.fixture(scope="session")
def cache(lab):
    import switch

    return switch.cache_session(lab)


@pytest.fixture(scope="session")
def wire_link(lab, isolated):
    network.cable("w0", "w1")
    ends = ["--wire w0 --socket packet", "--wire w1 --socket packet"]
    return network.link_frames(lab, ends, ["w0", "w1"], 14)


@pytest.fixture(scope="session")
def udp_link(lab, isolated):
    """On ports that the dissector and the layers do not know."""
    ends = ["--listen 127.0.0.1:6101", "--listen 127.0.0.1:6102 --peer 127.0.0.1:6101"]
    return network.link_frames(lab, ends, ["lo"], 42)


@pytest.fixture(scope="session")
def attestation(lab, isolated):
    """A round's frames by op; the right device's row; and the verdict on a reply of Scapy's."""
    from scapy.layers.l2 import Ether

    from lab import ADDRESSES
    from planecrypt.scapy import Attest, AttestProof

    def by_op(_, frame):
        return frame[14] if frame[12:14] == b"\x12\x34" else None

    with network.Tap() as tap, network.fleet(lab) as rows:
        frames = tap.collect(by_op, [0, 1, 2, 4, 6])
        [row] = [row for row in rows if row["id"] == Ether(frames[4]).device.hex()]
        device = f"--key {row['key']} --device {row['id']} --measurement {row['measurement']}"
        challenge = "--request 0203040506070809 --nonce 1112131415161718"
        proof = lab.run(f"attest proof --mode bound {challenge} {device}")
        header = Attest(request=0x0908070605040302, nonce=0x1817161514131211)
        reply = header / AttestProof(device=bytes.fromhex(row["id"]), proof=bytes.fromhex(proof))

        def ours(interface, frame):
            return interface if frame[15:31] == bytes(header)[1:] else None

        def send():
            tap.send("d1", Ether(**ADDRESSES) / reply)

        verdict = tap.collect(ours, ["c0"], send)["c0"]
    return {"frames": frames, "row": row, "proof": proof, "verdict": verdict}
