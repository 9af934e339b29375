"""Chooses thresholds from validation scores, and measures their precision and recall."""

import numpy as np

from upstander.model.bundle import Thresholds
from upstander.types import SCORE_DECIMALS
from upstander_training.evaluation.metrics import (
    Array,
    Confusion,
    Tally,
    count_pairs,
    ratio,
    resamples,
)

_RESAMPLES = 200
_LOWEST_THRESHOLD = 10.0**-SCORE_DECIMALS  # A text without tokens scores 0, and must be allowed.


def choose_thresholds(is_abusive: Array, scores: Array) -> Thresholds:
    """Sets review at the best F1, and flag at the best F0.5, which favours precision."""
    tally = Tally.of(is_abusive, scores)
    review = _best_threshold(tally, beta=1)
    return Thresholds(review=review, flag=max(review, _best_threshold(tally, beta=0.5)))


def measure(is_abusive: Array, scores: Array, thresholds: Thresholds) -> dict[str, Array]:
    tally = Tally.of(is_abusive, scores)
    return {"roc_auc": tally.summary()["roc_auc"]} | {
        f"{action}_{name}": by_class[1]
        for action, threshold in (("flag", thresholds.flag), ("review", thresholds.review))
        for name, by_class in tally.confusion(threshold).by_class().items()
    }


def measure_classes(targets: Array, probabilities: Array) -> dict[str, Array]:
    classes = probabilities.shape[1]
    confusion = Confusion(count_pairs(targets, probabilities.argmax(1), (classes, classes)))
    return {f"{kind}_f1": figures["f1"] for kind, figures in confusion.averages().items()}


def _best_threshold(tally: Tally, beta: float) -> float:
    """Returns the mean of the best thresholds of many resamples, since one sample's is noisy.

    Each lies midway between the lowest score that it takes and the next score down.
    """
    precision, recall, _ = tally._replace(counts=resamples(tally.counts, _RESAMPLES)).curves()
    best = ratio(precision * recall, beta**2 * precision + recall).argmax(-1)
    midpoints = (tally.scores + np.append(tally.scores[1:], 0)) / 2
    return max(round(float(midpoints[best].mean()), SCORE_DECIMALS), _LOWEST_THRESHOLD)
