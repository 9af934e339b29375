"""What a bundle says about the way that its network reads text."""

from typing import Annotated

from msgspec import Meta, Struct

PADDING, UNKNOWN = 0, 1
RESERVED = ("<padding>", "<unknown>")

WindowSize = Annotated[int, Meta(ge=5)]


class _Settings(Struct, frozen=True, kw_only=True, omit_defaults=True, tag_field="kind"):
    max_tokens: WindowSize
    """The most that the network reads at once. A longer text is read in windows."""
    emoji: str | None = None
    """The language, such as `es`, in which emoji are spelt out as words."""


class WordSettings(_Settings, frozen=True, tag="words"):
    stemmer: str
    """`none`, `isri` (Arabic), or a language of NLTK's Snowball stemmer."""


class CharacterSettings(_Settings, frozen=True, tag="characters"):
    pass


class NgramSettings(_Settings, frozen=True, tag="ngrams"):
    """A bag of n-grams. `max_tokens` counts the words that they are taken from."""

    stemmer: str
    word_ngrams: tuple[int, ...]
    character_ngrams: tuple[int, ...]


class SubwordSettings(_Settings, frozen=True, tag="subwords"):
    verbatim: bool = False
    """Whether the tokenizer gets the text uncleaned, as a model trained elsewhere expects."""


class SpellingSettings(_Settings, frozen=True, tag="spellings"):
    """Words and marks, read through their disguises. The vocabulary has words, then pieces."""

    telling_below: int
    """The ids below this, reserved ones aside, are of words that are mostly met in abuse."""
    common_words: int
    """How many of the first words are also known when they are masked or spaced."""
    pieces: int


VocabularySettings = WordSettings | CharacterSettings | NgramSettings
TextSettings = VocabularySettings | SubwordSettings | SpellingSettings


class Lexicon(Struct, frozen=True):
    """The data behind the settings: each kind needs only some of it."""

    vocabulary: tuple[str, ...] = ()
    """A token's id is its position. The reserved tokens come first."""
    stop_words: tuple[str, ...] = ()
    tokenizer: str = ""
    """The content of a Hugging Face tokenizer.json."""
    alphabet: tuple[str, ...] = ()
    """The characters that each symbol stands for. A symbol is its position."""
