"""Seals and opens batches with planecrypt, and the same frames with the `cryptography` package.

The peer runs the bare AEAD, one call a frame, with its nonces made beforehand. It writes no
header and has no replay window, so it does less than planecrypt does.
"""

import os
import time
from collections.abc import Callable

import cryptography
from cryptography.hazmat.primitives.ciphers.aead import AESGCM, ChaCha20Poly1305

import planecrypt

BATCH, BATCHES, ROUNDS = 256, 100, 9
Work = Callable[[], object]


def ours(frames: list[bytes]) -> tuple[Work, Work]:
    """Sealing and opening BATCHES batches."""
    secret = planecrypt.Secret.generate()
    sealer = planecrypt.Sealer(secret)
    sealed = [sealer.seal(frames) for _ in range(BATCHES)]

    def seal() -> None:
        for _ in range(BATCHES):
            sealer.seal(frames)

    def unseal() -> None:
        opener = planecrypt.Opener(secret)
        for batch in sealed:
            opener.open(batch)

    return seal, unseal


def theirs(aead: AESGCM | ChaCha20Poly1305, frames: list[bytes]) -> tuple[Work, Work]:
    """The same with a bare AEAD, whose key protects nothing here."""
    encrypt, decrypt, ad = aead.encrypt, aead.decrypt, bytes(8)
    plain = [(os.urandom(12), frame) for frame in frames]
    sealed = [(nonce, encrypt(nonce, frame, ad)) for nonce, frame in plain]

    def seal() -> None:
        for _ in range(BATCHES):
            [encrypt(nonce, frame, ad) for nonce, frame in plain]

    def unseal() -> None:
        for _ in range(BATCHES):
            [decrypt(nonce, frame, ad) for nonce, frame in sealed]

    return seal, unseal


def rates(contenders: tuple[Work, ...]) -> list[float]:
    """Millions of frames for each second of CPU time: the best of interleaved rounds."""
    best = [0.0] * len(contenders)
    for _ in range(ROUNDS):
        for index, work in enumerate(contenders):
            start = time.process_time()
            work()
            best[index] = max(best[index], BATCH * BATCHES / (time.process_time() - start) / 1e6)
    return best


def main() -> None:
    print(f"Mpps in batches of {BATCH}, beside cryptography {cryptography.__version__}\n")
    print("| Work | planecrypt | Its ChaCha20-Poly1305 | Its AES-256-GCM |\n|---|---|---|---|")
    for size in (64, 512, 1500):
        frames = [os.urandom(size) for _ in range(BATCH)]
        peers = [theirs(aead(os.urandom(32)), frames) for aead in (ChaCha20Poly1305, AESGCM)]
        for verb, works in zip(("seal", "open"), zip(ours(frames), *peers)):
            own, *others = rates(works)
            cells = " | ".join(f"{rate:.2f} ({own / rate:.1f}×)" for rate in others)
            print(f"| {verb}, {size} B | {own:.2f} | {cells} |")


if __name__ == "__main__":
    main()
