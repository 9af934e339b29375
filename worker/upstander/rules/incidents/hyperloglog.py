"""A HyperLogLog sketch, which estimates how many different authors a large incident has.

The sketch is bytes inside the incident's case, so that a transition can count without Redis. Its
standard error is 0.8%. The estimate follows Ertl 2017, which needs no table of corrections.
"""

import hashlib
import math
import zlib
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

_INDEX_BITS = 14
_REGISTERS = 2**_INDEX_BITS
_RANK_BITS = 64 - _INDEX_BITS

EMPTY = b""


def add(sketch: bytes, names: Collection[str]) -> bytes:
    """Returns the sketch with these names in it too."""
    return _pack(_registers(sketch, names)) if names else sketch


def merge(one: bytes, other: bytes) -> bytes:
    return _pack(np.maximum(_registers(one), _registers(other))) if one and other else one or other


def count(sketch: bytes, names: Collection[str]) -> int:
    """Counts the different names in the sketch and in `names`. With no sketch it is exact."""
    if not sketch:
        return len(names)
    shares = np.bincount(_registers(sketch, names)) / _REGISTERS
    total = _sigma(float(shares[0])) + float(shares[1:] @ 0.5 ** np.arange(1, len(shares)))
    return max(round(_REGISTERS / (2 * math.log(2) * total)), len(names))


def _registers(sketch: bytes, names: Collection[str] = ()) -> NDArray[np.uint8]:
    """Each register holds the longest run of leading zeros, plus one, among its names' hashes."""
    registers = bytearray(zlib.decompress(sketch) if sketch else _REGISTERS)
    for name in names:
        hashed = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest())
        rest, index = divmod(hashed, _REGISTERS)
        registers[index] = max(registers[index], _RANK_BITS - rest.bit_length() + 1)
    return np.frombuffer(registers, np.uint8)


def _pack(registers: NDArray[np.uint8]) -> bytes:
    return zlib.compress(registers.tobytes(), level=1)


def _sigma(empty_share: float) -> float:
    """The series that accounts for empty registers. Twenty-four terms are enough for any share."""
    return empty_share + sum(empty_share ** (2**k) * 2.0 ** (k - 1) for k in range(1, 25))
