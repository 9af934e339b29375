"""The second opinion: a larger model scores again the texts that the first model is unsure of."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from upstander.model.classifier import Classifier
from upstander.model.prediction import Prediction, rescale
from upstander.model.splitting import MAX_TEXT_CHARS
from upstander.scoring.batch_sizing import BatchSizer

_TEXTS_PER_DOUBT = 16  # If every text were in doubt, a batch would still take only half a minute.
_LEAST_PROBABILITY = 1e-12  # A probability of 0 could not be scaled up.


@dataclass(frozen=True)
class SecondOpinion:
    """A second model, and the range of the first model's scores that it is asked about."""

    classifier: Classifier
    doubt_from: float
    doubt_below: float
    _sizer: BatchSizer = field(default_factory=BatchSizer, init=False)

    def identity(self) -> str:
        """Returns all that decides its part in a verdict, as in `toxic-bert@3f2a9c1:0.2-0.9`."""
        return f"{self.classifier.bundle.identity()}:{self.doubt_from}-{self.doubt_below}"

    def batch_size(self) -> int:
        """Returns how many texts a batch may hold, given that few of them are in doubt."""
        return self._sizer.batch_size * _TEXTS_PER_DOUBT

    def revise(self, texts: Sequence[str], first: Prediction, abusive: np.ndarray) -> Prediction:
        """Gives each doubtful text the mean of the two models' scores, if both can read it.

        The first model's categories are scaled, so that they add up to the new score.
        """
        scores = first.probabilities @ abusive
        is_doubtful = (scores >= self.doubt_from) & (scores < self.doubt_below) & ~first.unreadable
        rows = is_doubtful.nonzero()[0]
        rows = rows[[_is_worth_asking(texts[row]) for row in rows]]
        doubtful = [texts[row] for row in rows]
        with self._sizer.timing(doubtful):
            second = self.classifier.predict(doubtful)
        means = (scores[rows] + second.probabilities @ self.classifier.abusive) / 2
        rows, means = rows[~second.unreadable], means[~second.unreadable]
        revised = first.probabilities.copy()
        revised[rows] = rescale(revised[rows].clip(_LEAST_PROBABILITY), abusive, means)
        return first._replace(probabilities=revised)


def _is_worth_asking(text: str) -> bool:
    """A blank text always scores 0. A huge one would hold up a large model for up to hours."""
    return len(text) <= MAX_TEXT_CHARS and bool(text.strip())
