"""A batch of texts as the windows that a network reads, whatever the bundle's kind of text."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from upstander.model.batching import Indexes, Windows
from upstander.model.text.spelling.normalization import NormalizedBatch


class TooManyTokensError(Exception):
    """The texts would take too much memory together. One text alone is never refused."""


class Encoded(NamedTuple):
    windows: Windows
    owners: Indexes
    """The text of each window, in order. A text without tokens has none."""
    unreadable: NDArray[np.bool_]
    tokens: NormalizedBatch | None = None
    """Where in its text each of the windows' ids stands, if that is known."""


class BatchEncoder(Protocol):
    highest_id: int

    def cost(self, text: str, /) -> int:
        """Returns an upper estimate of the work that a text takes to encode, in characters."""

    def encode_batch(self, texts: Sequence[str]) -> Encoded:
        """May raise TooManyTokensError."""
