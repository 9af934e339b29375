"""Cuts a clean text into windows of tokens: words, characters or n-grams."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import regex

from upstander.model.text.cleaning import load_stemmer, split_words
from upstander.model.text.settings import (
    CharacterSettings,
    NgramSettings,
    VocabularySettings,
    WordSettings,
)

T = TypeVar("T")
Cutter = Callable[[str], Iterable[list[str]]]

CHARACTER_MARK = "#"
"""Starts every character n-gram, and no word."""

_CHUNK = regex.compile(r"\S{1,100}")


def window_step(size: int) -> int:
    """Windows overlap by a fifth, so no phrase is only seen cut."""
    return size - size // 5


def windows(tokens: list[T], size: int) -> list[list[T]]:
    if len(tokens) <= size:
        return [tokens] if tokens else []
    step = window_step(size)
    return [tokens[at : at + size] for at in range(0, len(tokens) - size + step, step)]


def load_cutter(settings: VocabularySettings, stop_words: Iterable[str]) -> Cutter:
    size = settings.max_tokens
    match settings:
        case CharacterSettings():
            return lambda text: windows(list(" ".join(text.lower().split())), size)
        case WordSettings():
            stems = _stems(settings.stemmer, stop_words)
            return lambda text: windows(stems(text), size)
        case NgramSettings():
            return _ngram_cutter(settings, _stems(settings.stemmer, stop_words))


def _stems(stemmer: str, stop_words: Iterable[str]) -> Callable[[str], list[str]]:
    stem, ignored = load_stemmer(stemmer), frozenset(stop_words)
    return lambda text: list(map(stem, split_words(text, ignored)))


def _ngram_cutter(settings: NgramSettings, stems: Callable[[str], list[str]]) -> Cutter:
    def bag(chunks: list[str]) -> list[str]:
        return [
            *_word_ngrams(stems(" ".join(chunks)), settings.word_ngrams),
            *_character_ngrams(chunks, settings.character_ngrams),
        ]

    def cut(text: str) -> Iterator[list[str]]:
        bags = map(bag, windows(_CHUNK.findall(text.lower()), settings.max_tokens))
        return filter(None, bags)

    return cut


def _word_ngrams(words: list[str], sizes: Iterable[int]) -> list[str]:
    return [" ".join(words[at : at + n]) for n in sizes for at in range(len(words) - n + 1)]


def _character_ngrams(chunks: list[str], sizes: Iterable[int]) -> list[str]:
    """They stay within a chunk, and keep the punctuation, emoji and mentions that words drop."""
    spaced = [f" {chunk} " for chunk in chunks]
    return [
        CHARACTER_MARK + chunk[at : at + n]
        for n in sizes
        for chunk in spaced
        for at in range(len(chunk) - n + 1)
    ]
