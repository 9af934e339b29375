"""Shapes id sequences into rectangles that waste little work on padding."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from upstander.model.text.settings import PADDING

_MAX_ROWS = 128  # However short a row is, a TF-IDF network widens it to its whole vocabulary.


def by_length(sequences: Sequence[list[int]], token_budget: int) -> Iterator[list[int]]:
    """Groups the indexes of similar lengths. Padded, a group fits the budget or is one row."""
    group: list[int] = []
    for index in sorted(range(len(sequences)), key=lambda index: len(sequences[index])):
        room = min(token_budget // len(sequences[index]), _MAX_ROWS)
        if group and len(group) >= room:
            yield group
            group = []
        group.append(index)
    if group:
        yield group


def pad(sequences: Sequence[list[int]]) -> NDArray[np.int32]:
    """One row a sequence, padded on the right."""
    padded = np.full((len(sequences), max(map(len, sequences))), PADDING, np.int32)
    for row, ids in zip(padded, sequences, strict=True):
        row[: len(ids)] = ids
    return padded
