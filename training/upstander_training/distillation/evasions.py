"""The ways in which people disguise a word, for training on and for measuring against."""

import re
from collections.abc import Callable
from random import Random

from upstander_training.distillation.alphabet import LOOK_ALIKES

Evasion = Callable[[str, Random], str]

_WORD = re.compile(r"(?<![@\w])[^\W\d_]{4,}")
_LEET = {"a": "4@", "e": "3", "i": "1!", "l": "1", "o": "0", "s": "5$", "t": "7"}


def leet(word: str, chance: Random) -> str:
    return _substitute(word, _LEET, chance)


def look_alike(word: str, chance: Random) -> str:
    return _substitute(word, LOOK_ALIKES, chance)


def masked(word: str, chance: Random) -> str:
    at = chance.randrange(1, len(word) - 1)
    count = min(chance.randint(1, 2), len(word) - 1 - at)
    return word[:at] + "*" * count + word[at + count :]


def invisible(word: str, chance: Random) -> str:
    at = chance.randrange(1, len(word))
    return word[:at] + chance.choice("\u200b\u200d\u2060\xad") + word[at:]


def spaced(word: str, chance: Random) -> str:
    return chance.choice("  .-_").join(word)


def stretched(word: str, chance: Random) -> str:
    at = chance.randrange(len(word))
    return word[:at] + word[at] * chance.randint(2, 5) + word[at:]


def mistyped(word: str, chance: Random) -> str:
    """A letter swapped with the next, left out, or parted from it."""
    at = chance.randrange(1, len(word) - 1)
    first, second = word[at], word[at + 1]
    return word[:at] + chance.choice([second + first, second, f"{first} {second}"]) + word[at + 2 :]


EVASIONS: tuple[Evasion, ...] = (leet, masked, look_alike, invisible, spaced, stretched, mistyped)


def evade(text: str, evasion: Evasion, share: float, chance: Random) -> str:
    """Disguises that share of the words of four letters or more."""
    return _WORD.sub(lambda m: evasion(m[0], chance) if chance.random() < share else m[0], text)


def _substitute(word: str, options: dict[str, str], chance: Random) -> str:
    return "".join(
        chance.choice(options.get(letter.lower(), letter)) if chance.random() < 0.6 else letter
        for letter in word
    )
