"""Classification metrics, computed from tables of counts.

Leading axes are carried through, so one call measures a thousand resamples of a table. That makes
intervals hundreds of times cheaper than with scikit-learn, which the tests compare with.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from upstander.types import SCORE_DECIMALS

Array = NDArray[Any]


def resamples(counts: Array, how_many: int) -> Array:
    """Returns bootstrap resamples of the texts that a table counts, with a fixed seed."""
    total = counts.sum()
    drawn = np.random.default_rng(0).multinomial(total, counts.ravel() / total, how_many)
    return drawn.reshape(how_many, *counts.shape)


def ratio(part: ArrayLike, whole: ArrayLike) -> Array:
    """Divides, and gives 0 where the whole is 0."""
    share: Array = np.divide(part, np.where(np.equal(whole, 0), np.inf, whole))
    return share


def count_pairs(rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    counts = np.zeros(shape, np.int64)
    np.add.at(counts, (rows.astype(np.intp), columns.astype(np.intp)), 1)
    return counts


class Confusion(NamedTuple):
    counts: Array
    """By true class, then by predicted class."""

    def by_class(self) -> dict[str, Array]:
        right, actual, predicted = self._margins()
        return {
            "precision": ratio(right, predicted),
            "recall": ratio(right, actual),
            "f1": ratio(2 * right, actual + predicted),
        }

    def averages(self) -> dict[str, dict[str, Array]]:
        """Returns micro, macro and weighted averages. Macro skips a class that never occurs."""
        _, actual, predicted = self._margins()
        by_class = self.by_class()
        weightings = {"macro": actual + predicted > 0, "weighted": actual}
        return {"micro": dict.fromkeys(by_class, self.accuracy())} | {
            kind: {name: np.average(each, -1, weights) for name, each in by_class.items()}
            for kind, weights in weightings.items()
        }

    def accuracy(self) -> Array:
        right, actual, _ = self._margins()
        return ratio(right.sum(-1), actual.sum(-1))

    def mcc(self) -> Array:
        right, actual, predicted = self._margins()
        total = actual.sum(-1)
        agreement = right.sum(-1) * total - (actual * predicted).sum(-1)
        spread = (total**2 - (actual**2).sum(-1)) * (total**2 - (predicted**2).sum(-1))
        return ratio(agreement, np.sqrt(spread))

    def _margins(self) -> tuple[Array, Array, Array]:
        counts = self.counts.astype(np.float64)
        return counts.diagonal(0, -2, -1), counts.sum(-1), counts.sum(-2)


class Tally(NamedTuple):
    """How many harmless and abusive texts got each score."""

    scores: Array
    """From the highest to the lowest."""
    counts: Array
    """By score, then harmless and abusive."""

    @classmethod
    def of(cls, is_abusive: Array, scores: Array) -> Self:
        negated, rows = np.unique(
            -scores.astype(np.float64).round(SCORE_DECIMALS), return_inverse=True
        )
        return cls(-negated, count_pairs(rows, is_abusive, (len(negated), 2)))

    def confusion(self, threshold: float) -> Confusion:
        taken = self.scores >= threshold
        sides = [self.counts[..., side, :].sum(-2) for side in (~taken, taken)]
        return Confusion(np.stack(sides, -1))

    def curves(self) -> tuple[Array, Array, Array]:
        """Returns precision, recall and the false positive rate for a threshold at each score."""
        harmless, abusive = np.moveaxis(self.counts.cumsum(-2), -1, 0)
        precision = ratio(abusive, abusive + harmless)
        return precision, ratio(abusive, abusive[..., -1:]), ratio(harmless, harmless[..., -1:])

    def summary(self) -> dict[str, Array]:
        """Returns the metrics that need no threshold."""
        precision, recall, false_rate = self.curves()
        recall_gain = np.diff(recall, prepend=0)
        squared_errors = (self.scores[:, None] - [0, 1]) ** 2
        return {
            "roc_auc": (np.diff(false_rate, prepend=0) * (recall - recall_gain / 2)).sum(-1),
            "average_precision": (recall_gain * precision).sum(-1),
            "brier": (self.counts * squared_errors).sum((-2, -1)) / self.counts.sum((-2, -1)),
        }
