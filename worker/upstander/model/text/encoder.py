"""A text as the windows of ids that a network reads."""

from array import array
from collections.abc import Sequence

import numpy as np

from upstander.model.batching import Windows
from upstander.model.text.cleaning import clean, cleaning_cost, split_words
from upstander.model.text.encoding import BatchEncoder, Encoded
from upstander.model.text.scripts import Scripts
from upstander.model.text.settings import (
    RESERVED,
    UNKNOWN,
    Lexicon,
    SpellingSettings,
    SubwordSettings,
    TextSettings,
    VocabularySettings,
)
from upstander.model.text.spelling.tokenizer import Tokenizer
from upstander.model.text.subwords import Subwords
from upstander.model.text.tokens import load_cutter


def load_encoder(settings: TextSettings, lexicon: Lexicon) -> BatchEncoder:
    if isinstance(settings, SpellingSettings):
        return Tokenizer(settings, lexicon)
    return Encoder(settings, lexicon)


class Encoder:
    """Reads one text at a time."""

    def __init__(self, settings: VocabularySettings | SubwordSettings, lexicon: Lexicon) -> None:
        self.settings = settings
        self._stop_words = frozenset(lexicon.stop_words)
        self._source = (
            Subwords(lexicon.tokenizer, settings.max_tokens)
            if isinstance(settings, SubwordSettings)
            else _LookUp(settings, lexicon)
        )
        vocabulary = self._source.vocabulary()
        self.highest_id = max(vocabulary.values(), default=UNKNOWN)
        self._scripts = Scripts(vocabulary)

    def cost(self, text: str) -> int:
        return cleaning_cost(text, self.settings.emoji)

    def encode(self, text: str) -> list[list[int]] | None:
        """No windows for a text without tokens, and None for one that cannot be read: it has no
        known token, and is mostly in a script that the vocabulary lacks."""
        if not (isinstance(self.settings, SubwordSettings) and self.settings.verbatim):
            text = clean(text, self.settings.emoji)
        windows = self._source.windows(text)
        if self._scripts.recognise_any(windows):
            return windows
        return None if self._scripts.are_foreign(split_words(text, self._stop_words)) else windows

    def encode_batch(self, texts: Sequence[str]) -> Encoded:
        """Keeps the ids in an array, where each takes a tenth of what it may take in a list."""
        ids = array("i")
        lengths: list[int] = []
        owners: list[int] = []
        unreadable = np.zeros(len(texts), np.bool_)
        for index, windows in enumerate(map(self.encode, texts)):
            unreadable[index] = windows is None
            for window in windows or ():
                ids.fromlist(window)
                lengths.append(len(window))
                owners.append(index)
        packed = Windows.packed(np.frombuffer(ids, np.int32), np.array(lengths, np.intp))
        return Encoded(packed, np.array(owners, np.intp), unreadable)


class _LookUp:
    def __init__(self, settings: VocabularySettings, lexicon: Lexicon) -> None:
        self._cut = load_cutter(settings, lexicon.stop_words)
        own = lexicon.vocabulary[len(RESERVED) :]
        self._ids = {token: id_ for id_, token in enumerate(own, len(RESERVED))}

    def vocabulary(self) -> dict[str, int]:
        return self._ids

    def windows(self, text: str) -> list[list[int]]:
        id_of = self._ids.get
        return [[id_of(token, UNKNOWN) for token in window] for window in self._cut(text)]
