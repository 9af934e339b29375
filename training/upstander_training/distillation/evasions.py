"""The ways in which people disguise words. Both training and measurement use them."""

import re
from collections.abc import Callable
from random import Random

from upstander_training.distillation.alphabet import LOOK_ALIKES

Evasion = Callable[[str, Random], str]

_WORD = re.compile(r"(?<![@\w])[^\W\d_]{4,}")
_LEET = {"a": "4@", "e": "3", "i": "1!", "l": "1", "o": "0", "s": "5$", "t": "7"}


def leet(word: str, rng: Random) -> str:
    return _substitute(word, _LEET, rng)


def look_alike(word: str, rng: Random) -> str:
    return _substitute(word, LOOK_ALIKES, rng)


def masked(word: str, rng: Random) -> str:
    at = rng.randrange(1, len(word) - 1)
    count = min(rng.randint(1, 2), len(word) - 1 - at)
    return word[:at] + "*" * count + word[at + count :]


def invisible(word: str, rng: Random) -> str:
    at = rng.randrange(1, len(word))
    return word[:at] + rng.choice("\u200b\u200d\u2060\xad") + word[at:]


def spaced(word: str, rng: Random) -> str:
    return rng.choice("  .-_").join(word)


def stretched(word: str, rng: Random) -> str:
    at = rng.randrange(len(word))
    return word[:at] + word[at] * rng.randint(2, 5) + word[at:]


def mistyped(word: str, rng: Random) -> str:
    """Swaps a letter with the next, leaves it out, or puts a space after it."""
    at = rng.randrange(1, len(word) - 1)
    first, second = word[at], word[at + 1]
    return word[:at] + rng.choice([second + first, second, f"{first} {second}"]) + word[at + 2 :]


EVASIONS: tuple[Evasion, ...] = (leet, masked, look_alike, invisible, spaced, stretched, mistyped)


def evade(text: str, evasion: Evasion, share: float, rng: Random) -> str:
    """Disguises that share of the words of four letters or more."""
    return _WORD.sub(lambda m: evasion(m[0], rng) if rng.random() < share else m[0], text)


def _substitute(word: str, options: dict[str, str], rng: Random) -> str:
    return "".join(
        rng.choice(options.get(letter.lower(), letter)) if rng.random() < 0.6 else letter
        for letter in word
    )
