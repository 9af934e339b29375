"""The type of a distillation example: a text, and what its source says about it."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

Kind = Literal["insult", "threat", "identity_attack"]
KINDS: tuple[Kind, ...] = ("insult", "threat", "identity_attack")

Bounds = tuple[float, float]


class TrainingExample(Struct, frozen=True):
    """A text with a lower and an upper bound on its score.

    The sets label different things, so a label only bounds the score. A "not sexist" text may be an
    insult, and a "toxic" one may be harmless swearing. The teachers choose the score within the
    bounds.
    """

    text: str
    bounds: Bounds
    kind: Kind | None = None
    evidence: tuple[int, ...] | None = None
    """The positions of the abusive characters, where the source marks them."""
    source: str = ""

    def is_abusive(self) -> bool:
        return self.bounds[0] >= 0.5

    def is_unambiguous(self) -> bool:
        """Returns whether the bounds say clearly that the text is abusive, or that it is not."""
        return self.is_abusive() or self.bounds[1] < 0.5


TrainingExamples = Iterator[TrainingExample]
