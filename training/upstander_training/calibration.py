"""Picks thresholds from validation scores, and measures what they give."""

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from upstander.model.bundle import Thresholds

Floats = NDArray[np.float32]


def choose_thresholds(labels: Floats, scores: Floats) -> Thresholds:
    """Review from the best F1; flag from the best F0.5, which weighs precision twice."""
    review = _best_cut(labels, scores, beta=1)
    return Thresholds(review=review, flag=max(review, _best_cut(labels, scores, beta=0.5)))


def measure(labels: Floats, scores: Floats, thresholds: Thresholds) -> dict[str, float]:
    figures = {"roc_auc": metrics.roc_auc_score(labels, scores)}
    for action, cut in (("flag", thresholds.flag), ("review", thresholds.review)):
        figures[f"{action}_precision"] = metrics.precision_score(labels, scores >= cut)
        figures[f"{action}_recall"] = metrics.recall_score(labels, scores >= cut)
    return {name: round(float(value), 4) for name, value in figures.items()}


def _best_cut(labels: Floats, scores: Floats, beta: float) -> float:
    """Midway between the lowest score that the best cut takes and the highest that it leaves."""
    precision, recall, cuts = metrics.precision_recall_curve(labels, scores)
    f_scores = precision * recall / np.maximum(beta**2 * precision + recall, 1e-9)
    best = int(f_scores[:-1].argmax())
    below = cuts[best - 1] if best else 0
    return max(float(np.floor((cuts[best] + below) / 2 * 1e4)) / 1e4, 1e-4)
