"""An evaluation's figures, each with its 95% bootstrap interval."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from msgspec import Struct

from upstander_training.evaluation.metrics import Array, Confusion, Tally, count_pairs, resamples
from upstander_training.evaluation.scoring import Scored, true_classes

_RESAMPLES = 1000
_BINARY_CLASSES = ("harmless", "abusive")


class Figure(Struct, frozen=True):
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Array) -> Self:
        """Takes the value for the sample itself, followed by the values for its resamples."""
        low, high = np.quantile(values[1:], [0.025, 0.975])
        return cls(*(round(float(each), 4) for each in (values[0], low, high)))

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f}\N{EN DASH}{self.high:.3f})"


Figures = dict[str, Figure]


class Decisions(Struct, frozen=True):
    """The quality of a model's class predictions."""

    accuracy: Figure
    mcc: Figure
    classes: dict[str, Figures]
    """Precision, recall and F1."""
    averages: dict[str, Figures]
    """The same three: micro, macro and weighted."""
    confusion: list[list[int]]
    """By true class, then by predicted class."""
    threshold: float | None = None


class Results(Struct, frozen=True, omit_defaults=True):
    model: str
    texts: int
    abusive: int
    unreadable: int
    texts_per_cpu_s: float
    scores: Figures
    """ROC AUC, average precision and Brier score."""
    review: Decisions
    """Counts a text as predicted abusive if it is flagged or sent for review."""
    flag: Decisions
    likeliest_label: Decisions | None = None
    """Present if the model has several classes and the file is labelled with them."""

    def headline(self) -> tuple[str, Figure]:
        """Returns the figure to rank models by. Micro-F1 would hide a class that is never found."""
        if self.likeliest_label:
            return "Macro-F1", self.likeliest_label.averages["macro"]["f1"]
        return "F1", self.review.classes["abusive"]["f1"]


def summarise(scored: Scored) -> Results:
    tally = Tally.of(scored.is_abusive, scored.scores)
    thresholds = scored.description.thresholds
    return Results(
        scored.model,
        len(scored.examples),
        int(scored.is_abusive.sum()),
        int(scored.unreadable.sum()),
        round(len(scored.examples) / max(scored.cpu_s, 1e-6), 1),
        _score_figures(tally),
        _decisions(tally.confusion(thresholds.review).counts, _BINARY_CLASSES, thresholds.review),
        _decisions(tally.confusion(thresholds.flag).counts, _BINARY_CLASSES, thresholds.flag),
        _label_decisions(scored),
    )


def _score_figures(tally: Tally) -> Figures:
    """Measures one resample at a time, since all at once could take a gigabyte."""
    summaries = [tally._replace(counts=each).summary() for each in _with_resamples(tally.counts)]
    return {name: Figure.of(np.array([each[name] for each in summaries])) for name in summaries[0]}


def _label_decisions(scored: Scored) -> Decisions | None:
    truth = true_classes(scored)
    if truth is None:
        return None
    labels = scored.description.labels
    return _decisions(count_pairs(truth, scored.likeliest, (len(labels), len(labels))), labels)


def _decisions(counts: Array, names: Sequence[str], threshold: float | None = None) -> Decisions:
    confusion = Confusion(_with_resamples(counts))
    by_class = confusion.by_class()
    return Decisions(
        Figure.of(confusion.accuracy()),
        Figure.of(confusion.mcc()),
        {
            name: {metric: Figure.of(values[:, index]) for metric, values in by_class.items()}
            for index, name in enumerate(names)
        },
        {
            kind: {metric: Figure.of(values) for metric, values in metrics.items()}
            for kind, metrics in confusion.averages().items()
        },
        counts.tolist(),
        threshold,
    )


def _with_resamples(counts: Array) -> Array:
    return np.concatenate([counts[None], resamples(counts, _RESAMPLES)])
