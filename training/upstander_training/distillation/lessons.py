"""A training text, and what its source says about it."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

Kind = Literal["insult", "threat", "identity_attack"]
KINDS: tuple[Kind, ...] = ("insult", "threat", "identity_attack")

Bounds = tuple[float, float]


class Lesson(Struct, frozen=True):
    """The sets label different things, so a label only bounds the score that a text deserves.

    "Not sexist" leaves room for an insult, and "toxic" for harmless swearing. The teachers
    place a text within its bounds.
    """

    text: str
    bounds: Bounds
    kind: Kind | None = None
    evidence: tuple[int, ...] | None = None
    """The positions of the abusive characters, where the source marks them."""
    source: str = ""

    def is_abusive(self) -> bool:
        return self.bounds[0] >= 0.5

    def is_settled(self) -> bool:
        """Whether the label leaves no doubt about the side that the text is on."""
        return self.is_abusive() or self.bounds[1] < 0.5


Lessons = Iterator[Lesson]
