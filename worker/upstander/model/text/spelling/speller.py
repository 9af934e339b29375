"""Gives each token of a batch an id: of its spelling, a looser one, or else a piece of it."""

from collections.abc import Sequence

import numpy as np

from upstander.model.batching import Ids, Windows
from upstander.model.text.encoding import Encoded
from upstander.model.text.settings import PADDING, RESERVED, UNKNOWN, Lexicon, SpellingSettings
from upstander.model.text.spelling.folding import IN_WORDS, Folded, Folder, Places
from upstander.model.text.spelling.keys import Index, Runs, sided
from upstander.model.text.spelling.mending import Mender
from upstander.model.text.tokens import window_step

STAND_INS = (*RESERVED, "<number>", "<mention>")
NUMBER, MENTION = range(len(RESERVED), len(STAND_INS))

PIECE_SIZES = np.array([7, 5, 4, -5, -3])
"""A piece is a word's first or last letters. The vocabulary has them as `idiot-` and `-ing`."""

_FEWEST_SPACED = 3
_WIDEST_SPACING = 4
_IS_IN_WORDS = np.isin(np.arange(256), list(IN_WORDS.encode()))


class Speller:
    """Where several entries of the vocabulary fit a word, the earliest is taken."""

    def __init__(self, settings: SpellingSettings, lexicon: Lexicon) -> None:
        self.highest_id = len(lexicon.vocabulary) - 1
        self._window = settings.max_tokens
        self._folder = Folder(lexicon.alphabet)
        self._telling = settings.telling_below
        entries = lexicon.vocabulary[len(STAND_INS) :]
        folded = self._folder.fold(entries)
        runs = Runs(folded.symbols, folded.starts, folded.lengths)
        ids = np.arange(len(STAND_INS), len(lexicon.vocabulary))
        words = np.arange(len(entries) - settings.pieces)
        common = words[: settings.common_words]
        self._exact = Index(runs.only(words).keys(), ids[words])
        self._loose = Index(runs.only(words).packed().loosened().keys(), ids[words])
        self._mender = Mender(list(map(folded.spell, common.tolist())), ids[common].tolist())
        is_last = np.array([piece.startswith("-") for piece in entries[len(words) :]])
        pieces = runs.only(np.arange(len(words), len(entries)))
        self._pieces = Index(sided(pieces.keys(), is_last), ids[len(words) :])

    def encode_batch(self, texts: Sequence[str]) -> Encoded:
        """No text is unreadable here: the bundle's screen tells languages apart."""
        ids, tokens = self.read(texts)
        step, counts = window_step(self._window), np.diff(tokens.firsts)
        each = np.maximum(counts - self._window + 2 * step - 1, step) // step * (counts > 0)
        owners = np.arange(len(texts)).repeat(each)
        offsets = (np.arange(len(owners)) - (each.cumsum() - each)[owners]) * step
        lengths = np.minimum(counts[owners] - offsets, self._window)
        windows = Windows(ids, tokens.firsts[owners] + offsets, lengths)
        return Encoded(windows, owners, np.zeros(len(texts), np.bool_), tokens)

    def read(self, texts: Sequence[str]) -> tuple[Ids, Folded]:
        """An id for each of the tokens that come with them."""
        folded = self._folder.fold(texts)
        runs = Runs(folded.symbols, folded.starts, folded.lengths)
        ids = self._exact.find(runs.keys())
        if len(unknown := (ids == UNKNOWN).nonzero()[0]):
            ids[unknown] = self._guess(runs.only(unknown).packed())
        return self._join_spaced(ids, folded)

    def _guess(self, words: Runs) -> Ids:
        loose = words.loosened()
        ids = self._loose.find(loose.keys())
        is_mention = (words.symbols[words.starts] == ord("@")) & ~self._is_telling(ids)
        beyond = np.iinfo(np.int32).max
        pieces = self._pieces.find(loose.piece_keys(PIECE_SIZES), missing=beyond).min(axis=0)
        ids = np.where((ids == UNKNOWN) & (pieces < beyond), pieces, ids)
        ids[~words.have_letters()] = NUMBER
        ids[is_mention] = MENTION
        for word in words.have(words.symbols == ord("*")).nonzero()[0].tolist():
            masked = words.symbols[words.starts[word] :][: words.lengths[word]]
            ids[word] = self._mender.unmask(masked.tobytes()) or ids[word]
        return ids

    def _is_telling(self, ids: Ids) -> np.ndarray:
        """`@ss` is leet, and `@lex` is somebody."""
        return (ids > UNKNOWN) & (ids < self._telling)

    def _join_spaced(self, ids: Ids, folded: Folded) -> tuple[Ids, Folded]:
        """Letters that spell a word become one token, which spans them."""
        lengths = folded.lengths
        runs = _spaced_runs(folded)
        for tokens in runs:
            places = folded.starts[tokens].tolist()
            for start, end, id_ in self._mender.split(folded.symbols[places].tobytes()):
                ids[tokens[start] : tokens[end - 1] + 1] = PADDING
                ids[tokens[start]] = id_
                lengths[tokens[start]] = places[end - 1] + 1 - places[start]
        if not runs:
            return ids, folded
        is_kept = ids != PADDING
        firsts = folded.firsts - (~is_kept).nonzero()[0].searchsorted(folded.firsts)
        joined = {"starts": folded.starts[is_kept], "lengths": lengths[is_kept], "firsts": firsts}
        return ids[is_kept], folded._replace(**joined)


def _spaced_runs(folded: Folded) -> list[list[int]]:
    """The tokens of each row of lone letters that only gaps and marks part."""
    short: Places = (folded.lengths == 1).nonzero()[0]
    lone = short[_IS_IN_WORDS.take(folded.symbols.take(folded.starts[short]))]
    places = folded.starts[lone]
    # A word between two of them would leave more room than this: `a ox b`.
    is_near = places[1:] - places[:-1] <= _WIDEST_SPACING
    edges = np.diff(is_near, prepend=False, append=False).nonzero()[0].reshape(-1, 2)
    rows = edges[edges[:, 1] - edges[:, 0] >= _FEWEST_SPACED - 1].tolist()
    return [lone[first : last + 1].tolist() for first, last in rows]
