"""Shapes windows of ids into rectangles that waste little work on padding."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int32]
Indexes = NDArray[np.intp]
Floats = NDArray[np.float32]

_SLACK = 16  # Padding this short costs less than another call of the network.


class Limits(NamedTuple):
    """The most that one call of a network takes."""

    tokens: int
    rows: int


CPU = Limits(4096, 256)  # However short a row is, a TF-IDF network widens it to its vocabulary.
CPU_TRANSFORMER = Limits(1024, 256)  # BERT takes 40 KB a token, and larger calls are no faster.
GPU = Limits(16_384, 256)


class Windows(NamedTuple):
    """Stretches of one array of ids. None is empty, and they may overlap."""

    ids: Ids
    starts: Indexes
    lengths: Indexes

    @classmethod
    def packed(cls, ids: Ids, lengths: Indexes) -> Self:
        """Returns the windows of those lengths that lie end to end in the ids."""
        return cls(ids, lengths.cumsum() - lengths, lengths)

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, sequences), np.intp, len(sequences))
        return cls.packed(np.fromiter(itertools.chain.from_iterable(sequences), np.int32), lengths)

    def only(self, rows: Indexes) -> Self:
        return self._replace(starts=self.starts[rows], lengths=self.lengths[rows])

    def pad(self) -> Ids:
        """One row a window, with the padding id, 0, on the right."""
        columns = np.arange(self.lengths.max())
        ids = self.ids.take(self.starts[:, None] + columns, mode="clip")
        padded: Ids = ids * (columns < self.lengths[:, None])
        return padded


def by_length(lengths: Indexes, limits: Limits) -> Iterator[Indexes]:
    """Groups the indexes of similar lengths. Padded, a group is within the limits or is one row."""
    longest_first = np.argsort(-lengths, kind="stable")
    falling = -lengths[longest_first]
    start = 0
    while start < len(lengths):
        longest = -falling.item(start)
        room = min(max(limits.tokens // longest, 1), limits.rows)
        not_half_padding = int(falling.searchsorted(_SLACK - longest // 2, "right"))
        end = min(start + room, not_half_padding)
        yield longest_first[start:end]
        start = end


def pad(sequences: Sequence[Sequence[int]]) -> Ids:
    return Windows.of(sequences).pad()
