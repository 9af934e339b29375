"""Texts as one array of symbols, a byte each, cut into words and marks.

A bundle's alphabet says which characters each symbol stands for: `o` for O, ó, the Cyrillic o and
so on. Each character is one symbol or none, so a place in the array leads back to the text.
"""

import string
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from upstander.model.batching import Indexes
from upstander.model.text.chunks import to_code_points

Symbols = NDArray[np.uint8]

INVISIBLE, TILDE, FOREIGN, GAP, ENYE = 0, 1, 2, ord(" "), ord("~")
"""A symbol is the ASCII code of its plainest character, where it has one."""
LETTERS = string.ascii_lowercase + chr(ENYE)
IN_WORDS = LETTERS + string.ascii_uppercase + string.digits + "@$*"
"""A capital is a letter of another script that looks like the Latin one."""
MARKS = '.,?"'
AMBIGUOUS = {"'": '"', "!": "!", "|": " ", "#": "-"}
"""Between two letters each is part of the word. Elsewhere, it is read as this."""
DASH = "-"
"""A gap that may hide a letter."""

SEPARATOR = " " * 8
"""Around each text. Reading eight bytes from within a word never leaves the array."""

_TEXTS_AT_A_TIME = 512
_WORD, _UNDECIDED = 255, 254
RESERVED_SYMBOLS = frozenset(
    [
        INVISIBLE,
        TILDE,
        FOREIGN,
        GAP,
        _WORD,
        _UNDECIDED,
        *"".join([IN_WORDS, MARKS, DASH, *AMBIGUOUS]).encode(),
    ]
)
"""Each of the other bytes may stand for an emoji."""


def translation(pairs: dict[str, str]) -> bytes:
    """A table for `translate` that turns each character of a key into the value."""
    sources = "".join(pairs)
    results = "".join(result * len(group) for group, result in pairs.items())
    return bytes.maketrans(sources.encode("latin-1"), results.encode("latin-1"))


def translate(symbols: Symbols, table: bytes) -> Symbols:
    """Faster than indexing, which would first widen each byte to eight."""
    return np.frombuffer(bytearray(symbols.data).translate(table), np.uint8)


_CLASSES = translation({IN_WORDS: chr(_WORD), "".join(AMBIGUOUS): chr(_UNDECIDED), DASH: chr(GAP)})
_OUTSIDE = translation(AMBIGUOUS)


class NormalizedBatch(NamedTuple):
    symbols: Symbols
    starts: Indexes
    """Of each token among the symbols. A run of one mark is one token."""
    lengths: Indexes
    """1 for a mark, however often it is repeated."""
    firsts: Indexes
    """Each text's first token, and after them the number of tokens."""
    bounds: Indexes
    """Where each text starts among the symbols."""
    origins: Indexes
    """Where each text starts, counting its invisible characters too."""
    hidden: Indexes
    """For each invisible character, the number of symbols before it."""

    def in_text(self, places: Indexes, texts: Indexes) -> Indexes:
        """Places among the symbols, as code points of the texts that they lie in."""
        return places + self.hidden.searchsorted(places, "right") - self.origins[texts]


class CharNormalizer:
    def __init__(self, alphabet: Sequence[str]) -> None:
        """`alphabet` has the characters of each symbol. Any other character is FOREIGN."""
        self._table = np.full(sys.maxunicode + 1, FOREIGN, np.uint8)
        for symbol, characters in enumerate(alphabet):
            self._table[to_code_points(characters)] = symbol

    def fold(self, texts: Sequence[str]) -> NormalizedBatch:
        sizes = np.fromiter(map(len, ("", *texts)), np.intp, len(texts) + 1)
        origins = (sizes + len(SEPARATOR)).cumsum()
        symbols, invisible = _without_invisible(self._join(("", *texts)))
        starts, lengths = _cut(_classify(symbols))
        bounds = origins - invisible.searchsorted(origins)
        hidden = invisible - np.arange(len(invisible))
        return NormalizedBatch(
            symbols, starts, lengths, starts.searchsorted(bounds), bounds, origins, hidden
        )

    def _join(self, texts: Sequence[str]) -> Symbols:
        """A few at a time, since on its way a character takes 16 bytes of the CPU's cache."""
        parts = (texts[at : at + _TEXTS_AT_A_TIME] for at in range(0, len(texts), _TEXTS_AT_A_TIME))
        points = (to_code_points(SEPARATOR.join((*part, ""))) for part in parts)
        return np.concatenate([self._table.take(each) for each in points])


def _without_invisible(symbols: Symbols) -> tuple[Symbols, Indexes]:
    """Accents count as invisible, but for the tilde of ñ: año is not ano."""
    is_visible = symbols > TILDE
    invisible = (~is_visible).nonzero()[0]
    if not len(invisible):
        return symbols, invisible
    under_tildes = invisible[symbols[invisible] == TILDE] - 1
    symbols[under_tildes[symbols[under_tildes] == ord("n")]] = ENYE
    return symbols[is_visible], invisible


def _classify(symbols: Symbols) -> Symbols:
    """One class for all that words are made of. Settles the ambiguous symbols, in place."""
    classes = translate(symbols, _CLASSES)
    at = (classes == _UNDECIDED).nonzero()[0]
    found, before = symbols[at], classes[at - 1]
    may_start = (found == ord("!")) & (before == GAP)
    is_inside = ((before == _WORD) | may_start) & (classes[at + 1] == _WORD)
    outside = translate(found, _OUTSIDE)
    symbols[at] = np.where(is_inside, found, outside)
    classes[at] = np.where(is_inside, _WORD, np.where(outside == ord(DASH), GAP, outside))
    return classes


def _cut(classes: Symbols) -> tuple[Indexes, Indexes]:
    before, after = classes[:-1], classes[1:]
    changes = before != after
    starts = (changes & (after != GAP)).nonzero()[0]
    lengths = (changes & (before != GAP)).nonzero()[0] - starts
    starts += 1
    lengths[(classes.take(starts) != _WORD).nonzero()] = 1
    return starts, lengths
