"""Gives each token of a batch an id: of its spelling, a looser one, or else a piece of it."""

import itertools
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from upstander.model.batching import Ids, Indexes, Windows
from upstander.model.text.encoding import Encoded, TooManyTokensError
from upstander.model.text.settings import RESERVED, UNKNOWN, Lexicon, SpellingSettings
from upstander.model.text.spelling import candidates
from upstander.model.text.spelling.deobfuscation import SIGNS, Deobfuscator, Found
from upstander.model.text.spelling.keys import Index, Runs, sided
from upstander.model.text.spelling.normalization import (
    FOREIGN,
    LETTERS,
    CharNormalizer,
    NormalizedBatch,
)
from upstander.model.text.tokens import window_step

STAND_INS = (*RESERVED, "<number>", "<mention>")
NUMBER, MENTION = range(len(RESERVED), len(STAND_INS))

PIECE_SIZES = np.array([7, 5, 4, -5, -3])
"""A piece is a word's first or last letters. The vocabulary has them as `idiot-` and `-ing`."""

_LATIN, _LOOK_ALIKE, _SIGN = 1, 2, 4
_TRAITS = bytes(
    _LATIN * (symbol in LETTERS)
    + _LOOK_ALIKE * ("A" <= symbol <= "Z")
    + _SIGN * (ord(symbol) in SIGNS)
    for symbol in map(chr, range(256))
)


class _Limits(NamedTuple):
    """What one batch may hold. A token takes up to 120 bytes, and a disguised word 600."""

    tokens: int = sys.maxsize
    unknown_symbols: int = sys.maxsize
    disguised_words: int = sys.maxsize - 1


_UNLIMITED = _Limits()
_SERVING_LIMITS = _Limits(tokens=400_000, unknown_symbols=400_000, disguised_words=20_000)


class Tokenizer:
    """Where several entries of the vocabulary fit a word, the earliest is taken."""

    cost = staticmethod(len)  # A character becomes at most one symbol.

    def __init__(self, settings: SpellingSettings, lexicon: Lexicon) -> None:
        self.highest_id = len(lexicon.vocabulary) - 1
        self._window = settings.max_tokens
        self._folder = CharNormalizer(lexicon.alphabet)
        self._telling = settings.telling_below
        self._common = range(len(STAND_INS), settings.common_words)
        entries = lexicon.vocabulary[len(STAND_INS) :]
        folded = self._folder.fold(entries)
        runs = Runs(folded.symbols, folded.starts, folded.lengths)
        ids = np.arange(len(STAND_INS), len(lexicon.vocabulary))
        words = np.arange(len(entries) - settings.pieces)
        common = words[: settings.common_words]
        self._exact = Index(runs.only(words).keys(), ids[words])
        self._foreign = self._exact.find(np.array([FOREIGN], np.uint64)).item()
        self._loose = Index(runs.only(words).packed().loosened().keys(), ids[words])
        self._mender = Deobfuscator(runs.only(common).spellings(), ids[common].tolist())
        is_last = np.array([piece.startswith("-") for piece in entries[len(words) :]])
        pieces = runs.only(np.arange(len(words), len(entries)))
        self._pieces = Index(sided(pieces.keys(), is_last), ids[len(words) :])

    def encode_batch(self, texts: Sequence[str]) -> Encoded:
        """No text is unreadable here: the bundle's screen tells languages apart."""
        ids, tokens = self.read(texts, _SERVING_LIMITS if len(texts) > 1 else _UNLIMITED)
        step, counts = window_step(self._window), np.diff(tokens.firsts)
        each = np.maximum(counts - self._window + 2 * step - 1, step) // step * (counts > 0)
        owners = np.arange(len(texts)).repeat(each)
        offsets = (np.arange(len(owners)) - (each.cumsum() - each)[owners]) * step
        lengths = np.minimum(counts[owners] - offsets, self._window)
        windows = Windows(ids, tokens.firsts[owners] + offsets, lengths)
        return Encoded(windows, owners, np.zeros(len(texts), np.bool_), tokens)

    def read(
        self, texts: Sequence[str], limits: _Limits = _UNLIMITED
    ) -> tuple[Ids, NormalizedBatch]:
        """An id for each of the tokens that come with them."""
        folded = self._folder.fold(texts)
        _check_limit(len(folded.starts), limits.tokens)
        runs = Runs(folded.symbols, folded.starts, folded.lengths)
        ids = self._exact.find(runs.keys())
        unknown = signed = (ids == UNKNOWN).nonzero()[0]
        if len(unknown):
            unknown_words = runs.only(unknown)
            _check_limit(unknown_words.lengths.sum(), limits.unknown_symbols)
            ids[unknown], has_signs = self._guess(unknown_words.packed())
            signed = unknown[has_signs]
            _check_limit(len(signed), limits.disguised_words)
        words = itertools.chain(
            self._mend_signed(signed, ids, runs), self._mend_parted(ids, folded)
        )
        found = list(itertools.islice(words, limits.disguised_words + 1))
        _check_limit(len(found), limits.disguised_words)
        return _with_words(found, ids, folded) if found else (ids, folded)

    def _guess(self, words: Runs) -> tuple[Ids, NDArray[np.bool_]]:
        """Also marks the words that are still unknown, and have signs in them."""
        traits, loose = words.traits(_TRAITS), words.loosened()
        ids = self._loose.find(loose.keys())
        has_signs = (traits & _SIGN > 0) & (ids == UNKNOWN)
        is_mention = (words.symbols[words.starts] == ord("@")) & ~self._is_telling(ids)
        ids[traits & (_LATIN | _LOOK_ALIKE) == 0] = NUMBER
        ids[is_mention] = MENTION
        rest = (ids == UNKNOWN).nonzero()[0]
        ids[rest] = self._pieces.find_lowest(loose.only(rest).piece_keys(PIECE_SIZES))
        if len(alike := (traits & _LOOK_ALIKE).nonzero()[0]):
            # With no Latin letter at all, it is Russian or Greek unless it spells a word exactly.
            is_mixed = traits[alike] & _LATIN > 0
            exact = self._exact.find(words.lowered().only(alike).keys())
            is_word = (exact != UNKNOWN) & (is_mixed | (words.lengths[alike] > 3))
            ids[alike] = np.where(is_word, exact, np.where(is_mixed, ids[alike], self._foreign))
        return ids, has_signs

    def _is_telling(self, ids: Ids) -> NDArray[np.bool_]:
        """`@ss` is leet, and `@lex` is somebody."""
        return (ids > UNKNOWN) & (ids < self._telling)

    def _mend_signed(self, tokens: Indexes, ids: Ids, runs: Runs) -> Iterator[Found]:
        words = runs.only(tokens)
        for token, at, spelling in zip(
            tokens.tolist(), words.starts.tolist(), words.spellings(), strict=True
        ):
            if id_ := self._mender.as_one(spelling):
                ids[token] = id_
            else:
                yield from (
                    (at + a, at + b, id_) for a, b, id_ in self._mender.as_several(spelling)
                )

    def _mend_parted(self, ids: Ids, folded: NormalizedBatch) -> Iterator[Found]:
        """Only a telling word is worth mending: most dashes and dots are what they seem."""
        for tokens in candidates.spaced_letters(folded):
            places = folded.starts[tokens].tolist()
            for start, end, id_ in self._mender.split(folded.symbols[places].tobytes()):
                yield places[start], places[end - 1] + 1, id_
        for start, end in candidates.broken_words(folded, ids, self._common):
            whole = self._mender.as_one(folded.symbols[start:end].tobytes())
            if whole and whole < self._telling:
                yield start, end, whole


def _check_limit(count: int, limit: int) -> None:
    if count > limit:
        raise TooManyTokensError


def _with_words(
    found: list[Found], ids: Ids, folded: NormalizedBatch
) -> tuple[Ids, NormalizedBatch]:
    """Each word takes the place of the tokens that it overlaps."""
    starts, ends, new_ids = np.array(sorted(found)).T
    firsts, lasts = (folded.starts.searchsorted([starts, ends - 1], "right") - 1).tolist()
    kept = list(map(slice, [0, *(last + 1 for last in lasts)], [*firsts, None]))

    def spliced(old: NDArray[Any], new: Indexes) -> NDArray[Any]:
        between = [*new.astype(old.dtype)[:, None], old[:0]]
        return np.concatenate(
            [
                part
                for pair in zip(map(old.__getitem__, kept), between, strict=True)
                for part in pair
            ]
        )

    lengths = spliced(folded.lengths, ends - starts)
    starts = spliced(folded.starts, starts)
    tokens = folded._replace(
        starts=starts, lengths=lengths, firsts=starts.searchsorted(folded.bounds)
    )
    return spliced(ids, new_ids), tokens
