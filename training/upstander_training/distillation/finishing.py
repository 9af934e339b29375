"""Calibrates the student, and sets its gate and its thresholds, on texts that it never met."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from upstander.model.batching import Floats
from upstander.model.bundle import Description, PrefilterSettings, Thresholds
from upstander.model.predictor import Predictor
from upstander.model.prefilter import FOREIGN_FROM, Prefilter
from upstander.model.text.spelling.tokenizer import Tokenizer
from upstander_training.distillation import student
from upstander_training.distillation.alphabet import ANY_FOREIGN
from upstander_training.distillation.corpus import EVERYDAY
from upstander_training.distillation.lessons import KINDS, Lesson
from upstander_training.distillation.studying import Learned
from upstander_training.distillation.vocabulary import Vocabulary
from upstander_training.neural.model import KerasModel
from upstander_training.run import Run

_WRONGLY_REPORTED, _WRONGLY_FLAGGED = 0.012, 0.004
"""The most of harmless everyday posts, in either language, that may be reported, and flagged."""
_LOWEST = Thresholds(review=0.35, flag=0.75)
_SCREEN_SHARE = 0.25
_HIGHEST_GATE = 0.05  # Below rudeness, which the network ranks better than the screen does.
_LOST_AT_THE_GATE = 0.001
"""The share of the texts that the network would report which the screen may clear."""


def finish(
    learned: Learned, vocabulary: Vocabulary, left_out: Sequence[Lesson], facts: dict[str, Any]
) -> tuple[Run, KerasModel]:
    tokenizer = Tokenizer(vocabulary.settings, vocabulary.lexicon)
    model = KerasModel(student.for_serving(learned.network, learned.vectors))
    # A whole sentence in a foreign script can be one token, so that token alone must tell.
    learned.screen[0, tokenizer.tokenize([ANY_FOREIGN])[0]] = 2 * FOREIGN_FROM

    def score(clears_below: float) -> Floats:
        screen = Prefilter(_as_file(learned.screen), PrefilterSettings(clears_below, _SCREEN_SHARE))
        predictor = Predictor(tokenizer, model.run, np.ones(len(KINDS), np.bool_), screen)
        scores: Floats = predictor.predict([each.text for each in left_out]).probabilities.sum(1)
        return scores

    sources = np.array([lesson.source for lesson in left_out])
    is_abusive = np.array([lesson.is_abusive() for lesson in left_out])
    is_settled = np.array([lesson.is_settled() for lesson in left_out])
    is_everyday = np.isin(sources, EVERYDAY)
    is_labelled = is_settled & ~is_everyday

    _calibrate(learned, score(0)[is_labelled], is_abusive[is_labelled])
    ungated, screened = score(0), score(np.inf)
    harmless = [ungated[(sources == name) & is_settled & ~is_abusive] for name in EVERYDAY]
    thresholds = _thresholds(harmless)
    safe_gate = np.quantile(screened[ungated >= thresholds.review], _LOST_AT_THE_GATE)
    gate = round(min(float(safe_gate), _HIGHEST_GATE), 4)
    measured = {
        "left_out_auc": _auc_by_source(
            *(a[is_labelled] for a in (sources, is_abusive, score(gate)))
        ),
        "cleared_by_screen": round(float((screened[is_everyday] < gate).mean()), 3),
    }
    prefilter_settings = PrefilterSettings(gate, _SCREEN_SHARE)
    described = Description(
        KINDS, KINDS, thresholds, vocabulary.settings, facts | measured, prefilter_settings
    )
    return Run(described, vocabulary.lexicon, prefilter_weights=_as_file(learned.screen)), model


def _auc_by_source(sources: np.ndarray, is_abusive: np.ndarray, scores: Floats) -> dict[str, float]:
    rows = {str(name): sources == name for name in np.unique(sources)}
    return {
        name: round(float(roc_auc_score(is_abusive[at], scores[at])), 3)
        for name, at in rows.items()
    }


def _calibrate(learned: Learned, scores: Floats, is_abusive: np.ndarray) -> None:
    """Platt's scaling, folded into the network's last layer and the screen's weights."""
    logits = logit(scores.clip(1e-6, 1 - 1e-6))[:, None]
    fitted = LogisticRegression().fit(logits, is_abusive)
    slope, shift = fitted.coef_.item(), fitted.intercept_.item()
    layer = learned.network.get_layer("abuse")
    kernel, bias = layer.get_weights()
    layer.set_weights([kernel * slope, bias * slope + shift])
    learned.screen[1:] *= slope
    learned.screen[1] += shift  # The row that is averaged.


def _thresholds(harmless: list[Floats]) -> Thresholds:
    def cut(share: float, lowest: float) -> float:
        return round(max(lowest, *(float(np.quantile(each, 1 - share)) for each in harmless)), 2)

    return Thresholds(cut(_WRONGLY_REPORTED, _LOWEST.review), cut(_WRONGLY_FLAGGED, _LOWEST.flag))


def _as_file(weights: Floats) -> bytes:
    file = io.BytesIO()
    np.save(file, np.ascontiguousarray(weights, np.float16))
    return file.getvalue()
