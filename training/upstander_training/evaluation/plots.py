"""The report's plots, as SVG."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from upstander.model.bundle import Thresholds
from upstander_training.evaluation.metrics import Array, Tally, ratio

_CALIBRATION_BINS = 10
_GUIDE: dict[str, Any] = {"color": "#999999", "linestyle": "--", "linewidth": 1}


def roc(tally: Tally, thresholds: Thresholds) -> bytes:
    _, recall, false_rate = tally.curves()
    axes = _unit_square("Share of harmless texts taken", "Recall")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    axes.plot(np.append(0, false_rate), np.append(0, recall))
    _mark_thresholds(axes, tally, thresholds, false_rate, recall)
    return _svg(axes)


def precision_recall(tally: Tally, thresholds: Thresholds) -> bytes:
    precision, recall, _ = tally.curves()
    axes = _unit_square("Recall", "Precision")
    axes.axhline(precision[-1], **_GUIDE)
    axes.plot(np.append(0, recall), np.append(precision[0], precision), drawstyle="steps-pre")
    _mark_thresholds(axes, tally, thresholds, recall, precision)
    return _svg(axes)


def calibration(tally: Tally) -> bytes:
    """Plots a dot for each tenth of the range of scores. Its area shows its number of texts."""
    bins = np.minimum(tally.scores * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(np.intp)
    at_score = tally.counts.sum(1)
    texts, abusive, score_sums = (
        np.bincount(bins, weights)[np.unique(bins)]
        for weights in (at_score, tally.counts[:, 1], at_score * tally.scores)
    )
    axes = _unit_square("Mean score", "Share that is abusive")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    axes.plot(score_sums / texts, abusive / texts)
    axes.scatter(score_sums / texts, abusive / texts, 10 + 300 * texts / texts.sum())
    return _svg(axes)


def confusion(counts: list[list[int]], names: Sequence[str]) -> bytes:
    """Plots the matrix, shaded by row, so that a rare class shows as clearly as a common one."""
    table = np.array(counts)
    shares = ratio(table, table.sum(1, keepdims=True))
    axes = _axes("Predicted", "Labelled")
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    middles = np.arange(len(names)) + 0.5
    axes.set_xticks(middles, names, parse_math=False, rotation=30, ha="right")
    axes.set_yticks(middles, names, parse_math=False)
    axes.invert_yaxis()
    for (row, column), count in np.ndenumerate(table):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column + 0.5, row + 0.5, f"{count:,}", ha="center", va="center", c=colour)
    return _svg(axes)


def _mark_thresholds(axes: Axes, tally: Tally, thresholds: Thresholds, x: Array, y: Array) -> None:
    for action, cut, marker in (
        ("review", thresholds.review, "oC1"),
        ("flag", thresholds.flag, "sC3"),
    ):
        last = np.flatnonzero(tally.scores >= cut)[-1:]
        axes.plot(x[last], y[last], marker, label=f"{action} from {cut}")
    axes.legend(loc="lower center", frameon=False)


def _unit_square(x_label: str, y_label: str) -> Axes:
    axes = _axes(x_label, y_label)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return axes


def _axes(x_label: str, y_label: str) -> Axes:
    return Figure((4.2, 4), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)


def _svg(axes: Axes) -> bytes:
    file = io.BytesIO()
    axes.figure.figure.savefig(file, format="svg")
    return file.getvalue()
