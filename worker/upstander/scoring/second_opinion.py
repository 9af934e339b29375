"""Has a second, larger model look again at the texts that the first is unsure of."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from upstander.model.classifier import Classifier
from upstander.model.prediction import Prediction, rescale
from upstander.scoring.batch_sizing import BatchSizer

_TEXTS_PER_DOUBT = 16  # If every text were in doubt, a batch would still take only half a minute.


@dataclass(frozen=True)
class SecondOpinion:
    classifier: Classifier
    doubt_from: float
    doubt_below: float
    _sizer: BatchSizer = field(default_factory=BatchSizer, init=False)

    def batch_size(self) -> int:
        return self._sizer.batch_size * _TEXTS_PER_DOUBT

    def revise(self, texts: Sequence[str], first: Prediction, abusive: np.ndarray) -> Prediction:
        """A doubtful text's score becomes the mean of both models', if both can read it.

        Its categories stay the first model's, scaled so that they still add up.
        """
        scores = first.probabilities @ abusive
        is_doubtful = (scores >= self.doubt_from) & (scores < self.doubt_below) & ~first.unreadable
        rows = is_doubtful.nonzero()[0]
        doubtful = [texts[row] for row in rows]
        with self._sizer.timing(doubtful):
            second = self.classifier.predict(doubtful)
        own = scores[rows]
        other = np.where(second.unreadable, own, second.probabilities @ self.classifier.abusive)
        revised = first.probabilities.copy()
        revised[rows] = rescale(revised[rows], abusive, (own + other) / 2)
        return first._replace(probabilities=revised)
