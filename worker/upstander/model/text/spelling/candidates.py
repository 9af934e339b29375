"""Finds the few tokens that may be parts of one disguised word."""

import numpy as np

from upstander.model.batching import Ids, Indexes
from upstander.model.text.spelling.normalization import GAP, IN_WORDS, LETTERS, NormalizedBatch

_FEWEST_SPACED = 3
_WIDEST_SPACING = 4  # A word between two lone letters would put them further apart: `a ox b`.
_WIDEST_BREAK = 2
_SHORTEST_BROKEN, _LONGEST_BROKEN = 4, 12
_LONGEST_SCRAP = 2
_IS_IN_WORDS = np.isin(np.arange(256), list(IN_WORDS.encode()))
_IS_LETTER = np.isin(np.arange(256), list(LETTERS.encode()))
_IS_BREAK = np.isin(np.arange(256), list(b"-."))


def spaced_letters(folded: NormalizedBatch) -> list[list[int]]:
    """The tokens of each row of lone letters that only gaps and marks part."""
    short = (folded.lengths == 1).nonzero()[0]
    lone = short[_IS_IN_WORDS.take(folded.symbols.take(folded.starts[short]))]
    is_near = np.diff(folded.starts[lone]) <= _WIDEST_SPACING
    edges = np.diff(is_near, prepend=False, append=False).nonzero()[0].reshape(-1, 2)
    rows = edges[edges[:, 1] - edges[:, 0] >= _FEWEST_SPACED - 1].tolist()
    return [lone[first : last + 1].tolist() for first, last in rows]


def broken_words(folded: NormalizedBatch, ids: Ids, common: range) -> list[list[int]]:
    """The spans of two words with only dashes or dots between them, if one is a scrap or rare."""
    symbols, starts, lengths = folded.symbols, folded.starts, folded.lengths
    rights: Indexes = _IS_BREAK.take(symbols.take(starts - 1)).nonzero()[0]
    lefts = rights - 1 - (symbols[starts[rights - 1]] == ord("."))  # A dot is a token.
    pairs = np.stack([lefts, rights])[:, lefts >= 0]
    (start, right), (left_end, end) = starts[pairs], starts[pairs] + lengths[pairs]
    is_rare = (ids[pairs] < common.start) | (ids[pairs] >= common.stop)
    is_suspect = (
        _IS_LETTER[symbols[starts[pairs]]].all(axis=0)
        & (right - left_end <= _WIDEST_BREAK)
        & (symbols[left_end] != GAP)
        & (end - start >= _SHORTEST_BROKEN)
        & (end - start <= _LONGEST_BROKEN)
        & (is_rare | (lengths[pairs] <= _LONGEST_SCRAP)).any(axis=0)
    )
    spans: list[list[int]] = np.stack([start, end], axis=1)[is_suspect].tolist()
    return spans
