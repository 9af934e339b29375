"""Text normalisation, word splitting and stemming."""

import functools
import unicodedata
from collections.abc import Callable, Container

import regex

_WORD = regex.compile(r"https?://\S+|www\.\S+|@\w+|([\p{L}\p{N}][\p{L}\p{N}\p{M}]*+(?:'\p{L}++)?)")
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_LONGEST_WORD = 40  # Stemming is quadratic on some strings, and the cache keeps its keys.
_CACHED_WORDS = 2**15
# NFKC turns one character into as many as 18, and sorts a run of accents in quadratic time.
_COSTLY, _COSTLY_CHARS = regex.compile(r"[\p{NFKC_QC=N}\P{ccc=0}]"), 18
_EMOJI, _EMOJI_NAME_CHARS = regex.compile(r"(?![#*0-9])\p{Emoji}"), 70


def clean(text: str, emoji_language: str | None = None) -> str:
    """Normalises text, so that texts that look the same are the same.

    If a language is given, emoji become their names in it.
    """
    if text.isascii():
        return text
    if emoji_language:
        text = _spell_emoji(text, emoji_language)
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).replace("\u2019", "'")


def cleaning_cost(text: str, emoji_language: str | None = None) -> int:
    """Returns an upper estimate of the length of `clean(text)`, without building it."""
    if text.isascii():
        return len(text)
    emoji_count = sum(1 for _ in _EMOJI.finditer(text)) if emoji_language else 0
    costly_count = sum(1 for _ in _COSTLY.finditer(text))
    return len(text) + _COSTLY_CHARS * costly_count + _EMOJI_NAME_CHARS * emoji_count


def split_words(text: str, stop_words: Container[str] = ()) -> list[str]:
    """Returns the lower-case words of a clean text, without links, mentions and stop words."""
    found = _WORD.findall(text.lower())
    return [word[:_LONGEST_WORD] for word in found if word and word not in stop_words]


def load_stemmer(name: str) -> Callable[[str], str]:
    """Returns a stemming function, which has a cache of bounded size."""
    if name == "none":
        return str
    from nltk import stem  # Slow to import, and not every bundle stems.

    stemmer = stem.ISRIStemmer() if name == "isri" else stem.SnowballStemmer(name)
    return functools.lru_cache(_CACHED_WORDS)(stemmer.stem)


def _spell_emoji(text: str, language: str) -> str:
    import emoji  # Slow to import, and few bundles ask for it.

    return emoji.demojize(text, delimiters=(" ", " "), language=language)
