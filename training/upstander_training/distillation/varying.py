"""Varies a training text in ways that leave its label true."""

import re
from collections import Counter
from collections.abc import Sequence
from random import Random

from upstander.model.batching import Floats
from upstander_training.distillation import evasions, own
from upstander_training.distillation.lessons import Lesson

_WORD = re.compile(r"[^\W\d_]+")
_MARKS = re.compile(r"[.,!?¿¡]+")
_SURVIVING_EVASIONS = (evasions.mistyped, evasions.mistyped, evasions.masked, evasions.spaced)
_HARMLESS_BELOW = 0.02
_LONGEST_JOINED_CHARS = 380


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"\b({words.replace(' ', '|')})\b", re.IGNORECASE)


_PEOPLE = {
    "en": [
        (
            _any_of(
                "people man woman men women guy girl person friends? family kids folks lady boy"
            ),
            "muslim",
            "{identity} {noun}",
        ),
        (
            _any_of("people friends guys kids folks fans everyone everybody they we"),
            "muslims",
            "{identity}",
        ),
        (_any_of("i'm am is"), "muslim", "{noun} {identity} and"),
    ],
    "es": [
        (_any_of("hombre amigo chico niño vecino soy"), "musulmán", "{noun} {identity}"),
        (_any_of("gente persona mujer amiga chica familia soy"), "musulmana", "{noun} {identity}"),
        (_any_of("amigos hombres niños chicos todos"), "musulmanes", "{noun} {identity}"),
    ],
}
"""Words for people, a member of the group of identities that fits them, and how they join."""


class Swapper:
    def __init__(self, chance: Random) -> None:
        self._chance = chance
        self.groups = {language: own.swaps(language) for language in own.LANGUAGES}

    def swap_words(self, lesson: Lesson) -> str:
        """So that a sentence teaches its shape, and each word of a group its force."""
        groups = self.groups[own.language_of(lesson)]

        def swap(word: re.Match[str]) -> str:
            return self._chance.choice(groups.get(word[0].lower()) or [word[0]])

        return _WORD.sub(swap, lesson.text)


class Varier:
    def __init__(self, lessons: Sequence[Lesson], scores: Floats) -> None:
        self._chance = Random(0)
        self._swapper = Swapper(self._chance)
        self._harmless: dict[str, list[str]] = {language: [] for language in own.LANGUAGES}
        self._is_harmless: set[str] = set()
        abuse = " ".join(lesson.text for lesson in lessons if lesson.is_abusive())
        self._in_abuse = Counter(_WORD.findall(abuse.lower()))
        for lesson, score in zip(lessons, scores, strict=True):
            # Foreign texts too: an insult among them is still one.
            if score < _HARMLESS_BELOW and len(lesson.text) < 120:
                self._is_harmless.add(lesson.text)
                self._harmless[own.language_of(lesson)].append(lesson.text)

    def vary(self, lesson: Lesson) -> str:
        text, roll = lesson.text, self._chance.random
        if lesson.evidence or own.is_foreign(lesson):
            return text
        language, is_own = own.language_of(lesson), own.is_own(lesson)
        if is_own and roll() < 0.6:
            text = self._swapper.swap_words(lesson)
        if lesson.text in self._is_harmless and roll() < 0.3:
            text = self._add_identity(text, language)
        if roll() < 0.08:
            evasion = self._chance.choice(_SURVIVING_EVASIONS)
            text = evasions.evade(text, evasion, 0.3, self._chance)
        if roll() < (0.4 if is_own else 0.1):
            text = self._bury(text, self._harmless[language])
        return self._restyle(text)

    def _add_identity(self, text: str, language: str) -> str:
        """The sets name identities mostly in hate. Harmless talk of people can be of any people."""
        nouns, like, phrase = self._chance.choice(_PEOPLE[language])
        group = self._swapper.groups[language][like]
        (identity,) = self._chance.choices(
            group, [self._in_abuse[word] ** 0.5 + 1 for word in group]
        )
        return nouns.sub(lambda noun: phrase.format(noun=noun[0], identity=identity), text, count=1)

    def _bury(self, text: str, harmless: list[str]) -> str:
        """Harmless sentences around an insult do not make it less of one."""
        for other in self._chance.choices(harmless, k=self._chance.choice([1, 1, 2, 4, 8, 16])):
            if len(text) + len(other) < _LONGEST_JOINED_CHARS:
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
