"""An evaluation as one HTML file, which runs no script and loads nothing."""

import base64
from pathlib import Path
from typing import NamedTuple

import numpy as np

from upstander_training.evaluation import plots, tables
from upstander_training.evaluation.metrics import Array, Tally
from upstander_training.evaluation.results import Results
from upstander_training.evaluation.scoring import Scored
from upstander_training.templates import fill

_TEMPLATE = Path(__file__).with_name("report.html")
_WORST_SHOWN = 20
_LONGEST_SHOWN_CHARS = 600


class _Error(NamedTuple):
    line: int
    label: str
    score: float
    text: str


def render(file_name: str, scored: Scored, results: Results) -> str:
    taken = scored.scores >= scored.description.thresholds.review
    errors = {
        "Harmless texts with the highest scores": _worst(scored, taken & ~scored.is_abusive),
        "Abusive texts with the lowest scores": _worst(scored, ~taken & scored.is_abusive),
    }
    return fill(
        _TEMPLATE,
        title=f"{results.model} on {file_name}",
        summary=tables.describe(results),
        tables=tables.tabulate(results),
        plots={
            name: base64.b64encode(svg).decode() for name, svg in _plots(scored, results).items()
        },
        errors=errors,
    )


def _plots(scored: Scored, results: Results) -> dict[str, bytes]:
    tally, thresholds = Tally.of(scored.is_abusive, scored.scores), scored.description.thresholds
    decisions = results.likeliest_label or results.review
    return {
        "ROC": plots.roc(tally, thresholds),
        "Precision and recall": plots.precision_recall(tally, thresholds),
        "Calibration": plots.calibration(tally),
        "Confusion": plots.confusion(decisions.confusion, list(decisions.classes)),
    }


def _worst(scored: Scored, is_wrong: Array) -> list[_Error]:
    wrong = np.flatnonzero(is_wrong)
    miss = np.abs(scored.scores - scored.is_abusive)[wrong]
    errors = []
    for index in wrong[np.argsort(-miss, kind="stable")][:_WORST_SHOWN]:
        text, label, line = scored.examples[index]
        shown = text[:_LONGEST_SHOWN_CHARS] + "…" * (len(text) > _LONGEST_SHOWN_CHARS)
        errors.append(_Error(line, label, scored.scores[index], shown))
    return errors
