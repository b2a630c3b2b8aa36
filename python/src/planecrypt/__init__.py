"""Seal, open, encrypt and hash batches of Ethernet frames.

>>> secret = Secret.generate()
>>> sealed = Sealer(secret).seal([bytes(60), bytes(1514)])
>>> Opener(secret).open(sealed) == [bytes(60), bytes(1514)]
True

The frames are those of the `planecrypt` command. `planecrypt.scapy` has layers for them.
"""

from . import _native
from ._ciphers import Decrypter, Direction, Encrypter, Opener, Sealer
from ._digest import DigestChecker, DigestWriter
from ._function import Frame, Function
from ._results import Drop, DropError, Passed
from ._secret import Secret

__version__ = _native.version()
__all__ = [
    "Decrypter",
    "DigestChecker",
    "DigestWriter",
    "Direction",
    "Drop",
    "DropError",
    "Encrypter",
    "Frame",
    "Function",
    "Opener",
    "Passed",
    "Sealer",
    "Secret",
]
