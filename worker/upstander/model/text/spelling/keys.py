"""Hashes words to 64-bit keys, and looks up thousands of keys in one step."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from upstander.model.batching import Ids, Indexes
from upstander.model.text.settings import UNKNOWN
from upstander.model.text.spelling.normalization import (
    ENYE,
    SEPARATOR,
    Symbols,
    translate,
    translation,
)

Keys = NDArray[np.uint64]

KEY_BYTES = 8

LOOSE_SPELLING = (
    bytes(range(256))
    .lower()
    .translate(
        translation(
            {
                "0": "o",
                "1ly!|": "i",
                "2z5$": "s",
                "3": "e",
                "4@": "a",
                "69": "g",
                "7": "t",
                "8": "b",
            }
            | {"v": "u", "k": "c", chr(ENYE): "n"}
        )
    )
)
"""A table that turns leet into letters, and merges letters that are often swapped, as k and c."""

_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(KEY_BYTES + 1)], np.uint64)
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOTS_PER_KEY_LOG2 = 4


class Words(NamedTuple):
    """Slices of an array of symbols. The array has eight spare symbols after the last word."""

    symbols: Symbols
    starts: Indexes
    lengths: Indexes

    def only(self, chosen: Indexes) -> Self:
        return self._replace(starts=self.starts[chosen], lengths=self.lengths[chosen])

    def keys(self) -> Keys:
        """Returns a key for each word, made from its first eight symbols and its last eight."""
        keys = self.read(self.starts) & _LOW_BYTES.take(self.lengths, mode="clip")
        long = (self.lengths > KEY_BYTES).nonzero()[0]
        lengths = self.lengths[long]
        tails = self.read(self.starts[long] + lengths - KEY_BYTES)
        keys[long] += (tails + lengths.astype(np.uint64)) * _HASH_MULTIPLIER
        return keys

    def piece_keys(self, sizes: Indexes) -> Keys:
        """Returns a row of keys for each size: of prefixes, or of suffixes if it is negative."""
        sizes = sizes[:, None]
        positions = self.starts + (sizes < 0) * np.maximum(self.lengths + sizes, 0)
        pieces = self.read(positions) & _LOW_BYTES[abs(sizes)]
        keys: Keys = mark_suffixes(pieces, is_last=sizes < 0) * (self.lengths >= abs(sizes))
        return keys

    def read(self, positions: Indexes) -> Keys:
        """Returns the eight symbols that start at each position, as one number."""
        count = len(self.symbols) - KEY_BYTES + 1
        found: Keys = np.ndarray(count, "<u8", self.symbols, strides=1)[positions]
        return found

    def spellings(self) -> list[bytes]:
        spans = map(slice, self.starts.tolist(), (self.starts + self.lengths).tolist())
        return list(map(self.symbols.tobytes().__getitem__, spans))

    def packed(self) -> Self:
        """Returns the same words, end to end in a new array."""
        starts = self.lengths.cumsum() - self.lengths
        positions = (self.starts - starts).repeat(self.lengths)
        symbols = self.symbols.take(positions + np.arange(len(positions)))
        return self._replace(symbols=symbols, starts=starts)

    def flags(self, table: bytes) -> Symbols:
        """Returns, for each packed word, the union of the bits that the table gives its symbols."""
        return np.bitwise_or.reduceat(translate(self.symbols, table), self.starts)

    def in_lower_case(self) -> Self:
        padded = self.symbols.tobytes().lower() + SEPARATOR.encode()
        return self._replace(symbols=np.frombuffer(padded, np.uint8))

    def with_loose_spelling(self) -> Self:
        """Returns packed words in LOOSE_SPELLING, with no symbol twice in a row."""
        symbols = translate(self.symbols, LOOSE_SPELLING)
        is_kept = symbols != ord("'")
        is_kept[1:] &= symbols[1:] != symbols[:-1]
        is_kept[self.starts] = True
        lengths = np.add.reduceat(is_kept, self.starts, dtype=np.intp)
        padded = np.frombuffer(symbols[is_kept].tobytes() + SEPARATOR.encode(), np.uint8)
        return type(self)(padded, lengths.cumsum() - lengths, lengths)


def mark_suffixes(keys: Keys, is_last: NDArray[np.bool_]) -> Keys:
    """Adds a bit to each key, so that a suffix differs from a prefix of the same letters."""
    marked: Keys = keys << np.uint64(1) | is_last.astype(np.uint64)
    return marked


class HashTable:
    """A table from keys to ids. If two keys hash to one slot, only the first is kept."""

    def __init__(self, keys: Keys, ids: Indexes) -> None:
        bits = len(keys).bit_length() + _SLOTS_PER_KEY_LOG2
        self._shift = np.uint64(64 - bits)
        self._ids = np.zeros(2**bits, np.int32)
        self._ids[self._slots(keys)[::-1]] = ids[::-1]
        self._keys = np.zeros(ids.max(initial=0) + 1, np.uint64)
        self._keys[ids] = keys

    def find(self, keys: Keys) -> Ids:
        """Returns the id of each key, or UNKNOWN."""
        ids = self._ids.take(self._slots(keys))
        ids *= self._keys.take(ids) == keys  # Unlike `where`, it has no branch to mispredict.
        return ids.clip(UNKNOWN, None, out=ids)

    def find_lowest(self, keys: Keys) -> Ids:
        """Returns the lowest id that is found in each column of keys, or UNKNOWN."""
        unknown_last = (self.find(keys) - (UNKNOWN + 1)).view(np.uint32)
        lowest: Ids = unknown_last.min(axis=0).view(np.int32) + (UNKNOWN + 1)
        return lowest

    def _slots(self, keys: Keys) -> NDArray[np.int64]:
        slots = keys * _HASH_MULTIPLIER
        slots >>= self._shift
        return slots.view(np.int64)
