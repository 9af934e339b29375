"""Cuts a very long text into overlapping chunks, so that it can be scored in bounded memory.

Padding must not push the parts of a word or a phrase into different chunks. So invisible characters
are dropped first, and long runs of white space, of accents or of one character are shortened.
"""

import functools
import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from upstander.model.batching import Indexes

CHUNK_CHARS = 8192
OVERLAP_CHARS = 1024

_LONGEST_RUN = 8
_SPACE_SEARCH_CHARS = 256
_INVISIBLE, _ACCENT, _SPACE = -1, -2, -3
_CLASS_PATTERNS = {
    _SPACE: r"\s+",
    _ACCENT: r"\p{M}+",
    _INVISIBLE: r"[\p{Default_Ignorable_Code_Point}\p{Cf}\p{Emoji_Modifier}]+",
}

CodePoints = NDArray[np.uint32]


class Chunk(NamedTuple):
    text: str
    positions: Indexes
    """The position of each of its characters in the original text."""


def split_into_chunks(text: str) -> Iterator[Chunk]:
    """Yields one or more chunks of at most CHUNK_CHARS, cut at white space where there is some."""
    points, positions = to_code_points(""), np.zeros(0, np.intp)
    for start in range(0, len(text), CHUNK_CHARS):
        added = to_code_points(text[start : start + CHUNK_CHARS])
        points = np.append(points, added)
        positions = np.append(positions, start + np.arange(len(added)))
        kept = _without_padding(points)
        points, positions = points[kept], positions[kept]
        while len(points) > CHUNK_CHARS:
            end = _cut_before(points, CHUNK_CHARS)
            yield Chunk(_to_text(points[:end]), positions[:end])
            next_start = _cut_before(points, end - OVERLAP_CHARS)
            points, positions = points[next_start:], positions[next_start:]
    yield Chunk(_to_text(points), positions)


def to_code_points(text: str) -> CodePoints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")


def _to_text(points: CodePoints) -> str:
    return points.tobytes().decode("utf-32-le", "surrogatepass")


def _without_padding(points: CodePoints) -> Indexes:
    """Returns the indexes of the visible characters, with at most _LONGEST_RUN from any run."""
    classes = _character_classes()[points]
    visible = np.flatnonzero(classes != _INVISIBLE)
    run_numbers = (np.diff(classes[visible], prepend=_INVISIBLE) != 0).cumsum()
    is_excess = run_numbers[_LONGEST_RUN:] == run_numbers[:-_LONGEST_RUN]
    return np.delete(visible, _LONGEST_RUN + np.flatnonzero(is_excess))


def _cut_before(points: CodePoints, limit: int) -> int:
    """Returns the last space before the limit, if one is near: half a word can look like abuse."""
    start = limit - _SPACE_SEARCH_CHARS
    spaces = np.flatnonzero(_character_classes()[points[start:limit]] == _SPACE)
    return start + int(spaces[-1]) if len(spaces) else limit


@functools.cache
def _character_classes() -> NDArray[np.int32]:
    """Returns a table from each code point to its class, or to itself if it is in none."""
    table = np.arange(sys.maxunicode + 1, dtype="<i4")
    every_character = _to_text(table.view("<u4"))
    for character_class, pattern in _CLASS_PATTERNS.items():
        for match in regex.finditer(pattern, every_character):
            table[match.start() : match.end()] = character_class
    return table
