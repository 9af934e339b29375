"""Picks the words and the pieces of words that the student knows, and their order of preference."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from upstander.model.batching import Floats
from upstander.model.text.settings import UNKNOWN, Lexicon, SpellingSettings
from upstander.model.text.spelling.keys import Words
from upstander.model.text.spelling.normalization import CharNormalizer
from upstander.model.text.spelling.tokenizer import PIECE_SIZES, SPECIAL_TOKENS
from upstander_training.distillation.alphabet import make_alphabet

WINDOW_TOKENS = 96

_COMMON_WORDS = 24_000
_TELLING_SCORE = 0.58
_PRIOR_SCORE, _PRIOR_TEXTS = 0.2, 5
_FEWEST_FOR_ODD_SPELLING = 40
_FEWEST_WORDS_WITH_PIECE = 5
_NEVER_IN_A_WORD = re.compile(rb"[@*#!|A-Z]")
_ODD = re.compile(rb"[0-9$]|(.)\1\1|.{21}")


class Vocabulary(NamedTuple):
    settings: SpellingSettings
    lexicon: Lexicon
    pieces_of: list[list[int]]
    """For each id, the ids of its word's pieces."""

    def words(self) -> Sequence[str]:
        return self.lexicon.vocabulary[len(SPECIAL_TOKENS) : -self.settings.pieces]

    def stems(self) -> NDArray[np.int32]:
        """For each id, the piece that would stand for its word, were that unknown."""
        return np.array([min(pieces, default=UNKNOWN) for pieces in self.pieces_of], np.int32)


class _Usage(NamedTuple):
    """Each word's count and summed score. A telling word is one that is mostly met in abuse."""

    counts: Counter[bytes]
    summed_scores: defaultdict[bytes, float]

    def is_telling(self, *words: bytes) -> bool:
        summed = sum(self.summed_scores[word] for word in words) + _PRIOR_SCORE * _PRIOR_TEXTS
        return summed / (sum(self.counts[word] for word in words) + _PRIOR_TEXTS) > _TELLING_SCORE


def choose_vocabulary(
    texts: Sequence[str], scores: Floats, real: Iterable[str], foul: Iterable[str]
) -> Vocabulary:
    """`real` has words that are wanted however rare they are in the texts. `foul` has those
    that people mask, which come before all others."""
    alphabet = make_alphabet(texts)
    folder = CharNormalizer(alphabet)
    usage = _count(folder, texts, scores)
    listed, masked = (
        _count(folder, [" ".join(each)], np.zeros(1, np.float32)).counts for each in (real, foul)
    )
    loose = _loosen(folder, alphabet, list(usage.counts | listed))
    rivals = _commonest_alike(loose, usage)
    words = [
        word for word in loose if _is_kept(word, usage.counts[word], rivals[word], word in listed)
    ]
    # "gooood" is likelier to be "good" than any rare word that is loosely spelt the same.
    telling = {
        w
        for w in words
        if (w in masked or usage.is_telling(w)) and rivals[w] < 20 * usage.counts[w]
    }
    words.sort(key=lambda word: (word not in telling, word not in masked, -usage.counts[word]))
    pieces = _choose_pieces({word: loose[word] for word in words}, usage, telling)
    pieces_of = defaultdict(list)
    for id_, members in enumerate(pieces.values(), len(SPECIAL_TOKENS) + len(words)):
        for word in members:
            pieces_of[word].append(id_)
    entries = [*SPECIAL_TOKENS, *(_written(word, alphabet) for word in words), *pieces]
    settings = SpellingSettings(
        len(SPECIAL_TOKENS) + len(telling),
        min(_COMMON_WORDS, len(words)),
        len(pieces),
        max_tokens=WINDOW_TOKENS,
    )
    none: list[list[int]] = [[]]
    by_id = none * len(SPECIAL_TOKENS) + [pieces_of[word] for word in words] + none * len(pieces)
    return Vocabulary(settings, Lexicon(tuple(entries), alphabet=alphabet), by_id)


def _count(folder: CharNormalizer, texts: Sequence[str], scores: Floats) -> _Usage:
    batch, usage = folder.normalize(texts), _Usage(Counter(), defaultdict(float))
    symbols, by_token = batch.symbols.tobytes(), scores.repeat(np.diff(batch.first_tokens))
    places = zip(batch.starts.tolist(), batch.lengths.tolist(), by_token.tolist(), strict=True)
    for start, length, score in places:
        word = symbols[start : start + length]
        usage.counts[word] += 1
        usage.summed_scores[word] += score
    return usage


def _written(word: bytes, alphabet: Sequence[str]) -> str:
    return "".join(alphabet[symbol][0] for symbol in word)


def _loosen(
    folder: CharNormalizer, alphabet: Sequence[str], words: list[bytes]
) -> dict[bytes, bytes]:
    batch = folder.normalize([_written(word, alphabet) for word in words])
    symbols, starts, lengths = (
        Words(batch.symbols, batch.starts, batch.lengths).packed().with_loose_spelling()
    )
    spelt = (symbols[at : at + n].tobytes() for at, n in zip(starts, lengths, strict=True))
    return dict(zip(words, spelt, strict=True))


def _commonest_alike(loose: dict[bytes, bytes], usage: _Usage) -> dict[bytes, int]:
    """For each word, the count of the commonest with the same loose spelling."""
    highest: defaultdict[bytes, int] = defaultdict(int)
    for word, spelling in loose.items():
        highest[spelling] = max(highest[spelling], usage.counts[word])
    return {word: highest[spelling] for word, spelling in loose.items()}


def _is_kept(word: bytes, count: int, rival_count: int, is_listed: bool) -> bool:
    """A disguise with an id of its own would not be read as the word that it stands for."""
    if len(word) == 1 and not word.isupper():
        return True
    if _NEVER_IN_A_WORD.search(word):
        return False
    if _ODD.search(word) or (not is_listed and rival_count > 10 * count):
        return count >= _FEWEST_FOR_ODD_SPELLING and rival_count < 100 * count
    return count > 1 or is_listed


def _choose_pieces(
    loose: dict[bytes, bytes], usage: _Usage, telling: set[bytes]
) -> dict[str, list[bytes]]:
    """Each piece and its words: the telling pieces, and then the longest, first."""
    members = defaultdict(list)
    for word, spelling in loose.items():
        for size in PIECE_SIZES[abs(PIECE_SIZES) <= len(spelling)] if spelling.isalpha() else ():
            piece = spelling[:size] + b"-" if size > 0 else b"-" + spelling[size:]
            members[piece.decode()].append(word)
    ranked = {
        piece: (not is_telling, -len(piece))
        for piece, words in members.items()
        if (is_telling := not telling.isdisjoint(words) and usage.is_telling(*words))
        or len(words) >= _FEWEST_WORDS_WITH_PIECE
    }
    return {piece: members[piece] for piece in sorted(ranked, key=ranked.__getitem__)}
