"""Mends the disguises that need a search: `id**t` and `i d i o t`."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from upstander.model.text.spelling.keys import LOOSELY

_LONGEST_WORD = 16
_SHORTEST_STEM = 3
_STRAY_LETTER_COST = 30
_WORD_COST = 12
_REMEMBERED_MASKS = 4096


class Mender:
    def __init__(self, words: Sequence[bytes], ids: Sequence[int]) -> None:
        """Of two words that fit, the earlier is taken."""
        self._ids = dict(zip(words[::-1], ids[::-1], strict=True))
        self._loose_ids = {word.translate(LOOSELY): id_ for word, id_ in self._ids.items()}
        by_shape = defaultdict(list)
        for word in words:
            by_shape[word[:1], len(word)].append(word)
        self._by_shape = {shape: b"\n".join(alike) for shape, alike in by_shape.items()}
        self.unmask = functools.lru_cache(_REMEMBERED_MASKS)(self._unmask)

    def _unmask(self, masked: bytes) -> int | None:
        """Stars around a word are emphasis. Within it, or after a stump, each hides a letter."""
        word = masked.lstrip(b"*")
        stem = word.rstrip(b"*")
        if (len(stem) >= _SHORTEST_STEM or word != masked) and (id_ := self._find(stem)):
            return id_
        for spelling in (word, stem) if len(word) <= _LONGEST_WORD else ():
            if id_ := self._first_fit(spelling):
                return id_
        return None

    def _first_fit(self, masked: bytes) -> int | None:
        """`re` would compile a pattern for each mask, which costs ten times this search."""
        alike = self._by_shape.get((masked[:1], len(masked)), b"")
        shown = int.from_bytes(re.sub(rb"[^*]", b"\xff", masked).replace(b"*", b"\0"))
        wanted = int.from_bytes(masked) & shown
        fits = (word for word in alike.split() if int.from_bytes(word) & shown == wanted)
        return self._ids.get(next(fits, b""))

    def split(self, letters: bytes) -> Iterator[tuple[int, int, int]]:
        """The start, end and id of each word that the letters most likely spell."""
        best: list[tuple[int, int, int | None]] = [(0, 0, None)]  # Cost, start, word.
        for end in range(1, len(letters) + 1):
            options = [(best[-1][0] + _STRAY_LETTER_COST, end - 1, None)] + [
                (best[start][0] + _WORD_COST + id_.bit_length(), start, id_)
                for start in range(max(end - _LONGEST_WORD, 0), end)
                if (id_ := self._find(letters[start:end]))
            ]
            best.append(min(options, key=lambda option: option[0]))
        end = len(letters)
        while end:
            _, start, id_ = best[end]
            if id_:
                yield start, end, id_
            end = start

    def _find(self, word: bytes) -> int | None:
        if word.isalpha():
            return self._ids.get(word)
        return None if word.isdigit() else self._loose_ids.get(word.translate(LOOSELY))
