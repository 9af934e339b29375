"""Detects text in a script, such as Cyrillic, that a model's vocabulary does not cover."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

import regex

_LETTER_OR_DIGIT = regex.compile(r"[\p{L}\p{N}]")
_STRAY_SHARE = 0.01  # A script with no more of the vocabulary than this was not learned.


class Scripts:
    def __init__(self, vocabulary: Mapping[str, int]) -> None:
        by_id = {id_: _script(token) for token, id_ in vocabulary.items()}
        counts = Counter(filter(None, by_id.values()))
        floor = counts.total() * _STRAY_SHARE
        self._learned = {name for name, count in counts.items() if count > floor} | {"DIGIT"}
        self._familiar = frozenset(id_ for id_, name in by_id.items() if name in self._learned)

    def recognise_any(self, windows: Sequence[list[int]]) -> bool:
        """Returns whether any token is a known one, in a script that was learned."""
        return not all(map(self._familiar.isdisjoint, windows))

    def are_foreign(self, words: Sequence[str]) -> bool:
        """Returns whether most of the words are in a script that was not learned."""
        return 2 * sum(_script(word) not in self._learned for word in words) > len(words)


def _script(token: str) -> str | None:
    first = _LETTER_OR_DIGIT.search(token)
    return _script_of_character(first[0]) if first else None


@functools.lru_cache(2**12)
def _script_of_character(character: str) -> str:
    """Returns the first word of the character's Unicode name: LATIN, CYRILLIC, CJK and so on."""
    return unicodedata.name(character, "").partition(" ")[0]
