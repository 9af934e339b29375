"""Varies a training text in ways that leave its label true."""

import re
from collections.abc import Sequence
from random import Random

from upstander.model.batching import Floats
from upstander_training.shipped import evasions, own
from upstander_training.shipped.lessons import Lesson

_WORD = re.compile(r"[^\W\d_]+")
_MARKS = re.compile(r"[.,!?¿¡]+")
_SURVIVING_EVASIONS = (evasions.mistyped, evasions.mistyped, evasions.masked, evasions.spaced)
_HARMLESS_BELOW = 0.02
_LONGEST_JOINED = 400


class Varier:
    def __init__(self, lessons: Sequence[Lesson], scores: Floats) -> None:
        self._chance = Random(0)
        self._swaps = {language: own.swaps(language) for language in own.LANGUAGES}
        self._harmless: dict[str, list[str]] = {language: [] for language in own.LANGUAGES}
        for lesson, score in zip(lessons, scores, strict=True):
            if score < _HARMLESS_BELOW and len(lesson.text) < 120:
                self._harmless[own.language_of(lesson)].append(lesson.text)

    def vary(self, lesson: Lesson) -> str:
        text, roll = lesson.text, self._chance.random
        if lesson.evidence or own.is_foreign(lesson):
            return text
        language, is_own = own.language_of(lesson), own.is_example(lesson)
        if is_own and roll() < 0.6:
            text = self.swap_words(lesson)
        if roll() < 0.08:
            evasion = self._chance.choice(_SURVIVING_EVASIONS)
            text = evasions.evade(text, evasion, 0.3, self._chance)
        if roll() < (0.3 if is_own else 0.05):
            text = self._bury(text, self._harmless[language])
        return self._restyle(text)

    def swap_words(self, lesson: Lesson) -> str:
        """So that a sentence teaches its shape, and each word of a group its force."""
        groups = self._swaps[own.language_of(lesson)]

        def swap(word: re.Match[str]) -> str:
            return self._chance.choice(groups.get(word[0].lower()) or [word[0]])

        return _WORD.sub(swap, lesson.text)

    def _bury(self, text: str, harmless: list[str]) -> str:
        """Harmless sentences around an insult do not make it less of one."""
        for other in self._chance.choices(harmless, k=self._chance.choice([1, 1, 2, 3, 6, 12])):
            if len(text) + len(other) < _LONGEST_JOINED:
                text = self._chance.choice([". ", ". ", " "]).join(
                    self._chance.sample([text, other], 2)
                )
        return text

    def _restyle(self, text: str) -> str:
        """Mentions and punctuation tell the sources apart, and say little about abuse."""
        roll = self._chance.random()
        if roll < 0.12:
            return _MARKS.sub(" ", text)
        if roll < 0.2:
            return f"@user {text}"
        if roll < 0.35 and text[-1].isalpha():
            return text + self._chance.choice("..!")
        return text.removeprefix("@user ") if roll > 0.8 else text
