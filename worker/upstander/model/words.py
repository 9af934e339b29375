"""Text to word ids. Training and serving share this code, so they cannot drift apart."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import regex
from msgspec import Struct

PADDING, UNKNOWN = 0, 1
RESERVED = ("<padding>", "<unknown>")

_WORD = regex.compile(r"https?://\S+|www\.\S+|@\w+|([\p{L}\p{N}][\p{L}\p{N}\p{M}]*+(?:'\p{L}++)?)")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_LONGEST_WORD = 40  # Stemming is quadratic on some strings, and the cache keeps its keys.
_CACHED_WORDS = 2**15
_STRAY_SHARE = 0.01  # A script with no more of the vocabulary than this was not learned.


class WordSettings(Struct, frozen=True, tag_field="kind", tag="words"):
    stemmer: str
    """`none`, `isri` (Arabic), or a language of NLTK's Snowball stemmer."""
    max_tokens: int
    """The most that the network reads at once."""


def split_words(text: str, stop_words: frozenset[str]) -> list[str]:
    """The lower-case words of a text, without links, mentions and stop words."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("\u2019", "'")
    found = _WORD.findall(text.lower())
    return [word[:_LONGEST_WORD] for word in found if word and word not in stop_words]


def load_stemmer(name: str) -> Callable[[str], str]:
    if name == "none":
        return str
    from nltk import stem  # Slow to import, and not every bundle stems.

    stemmer = stem.ISRIStemmer() if name == "isri" else stem.SnowballStemmer(name)
    stem_word: Callable[[str], str] = stemmer.stem
    return stem_word


class WordEncoder:
    """Looks up each word's stem in a vocabulary. Memory is bounded, whatever words it meets."""

    def __init__(
        self, settings: WordSettings, vocabulary: Sequence[str], stop_words: Sequence[str]
    ) -> None:
        self.settings = settings
        self.vocabulary = vocabulary
        self.stop_words = frozenset(stop_words)
        scripts = Counter(_script(token[0]) for token in vocabulary[len(RESERVED) :])
        known = {name for name, count in scripts.items() if count > len(vocabulary) * _STRAY_SHARE}
        self._scripts = known | {"DIGIT"}
        ids = {token: index for index, token in enumerate(vocabulary)}
        stem = load_stemmer(settings.stemmer)
        self._id_of = functools.lru_cache(_CACHED_WORDS)(lambda word: ids.get(stem(word), UNKNOWN))

    def encode(self, text: str) -> list[int] | None:
        """The text's ids, or None if it has only unknown words, mostly in an unknown script."""
        words = split_words(text, self.stop_words)
        ids = list(map(self._id_of, words))
        if ids.count(UNKNOWN) == len(ids):
            foreign = sum(_script(word[0]) not in self._scripts for word in words)
            if 2 * foreign > len(words):
                return None
        return ids


def _script(character: str) -> str:
    """LATIN, CYRILLIC, CJK, DIGIT and so on: the first word of the character's Unicode name."""
    return unicodedata.name(character, "").partition(" ")[0]
