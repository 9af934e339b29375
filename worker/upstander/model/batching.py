"""Shapes id sequences into rectangles that waste little work on padding."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from upstander.model.words import PADDING


def windows(ids: list[int], size: int) -> list[list[int]]:
    """Covers the ids with windows that overlap by a fifth, so no phrase is only seen cut."""
    overlap = size // 5
    if len(ids) <= size:
        return [ids] if ids else []
    return [ids[start : start + size] for start in range(0, len(ids) - overlap, size - overlap)]


def by_length(sequences: Sequence[list[int]], token_budget: int) -> Iterator[list[int]]:
    """Groups the indexes of similar lengths. Padded, a group fits the budget or is one row."""
    group: list[int] = []
    for index in sorted(range(len(sequences)), key=lambda index: len(sequences[index])):
        if group and (len(group) + 1) * len(sequences[index]) > token_budget:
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
