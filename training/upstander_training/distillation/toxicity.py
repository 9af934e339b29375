"""The first teacher: toxic-bert's scores, which place each text within its label's bounds."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union

from upstander.model.batching import Floats
from upstander_training.distillation.corpus import tidy
from upstander_training.distillation.files import read_json_lines
from upstander_training.distillation.lessons import KINDS, Lesson

_LABELS = ("toxic", "insult", "threat", "identity_hate")
_AIMED_SHARE = 0.75  # The rest of a text's place comes from `toxic`, which swearing earns too.
_EPSILON = 1e-4


class Targets(NamedTuple):
    scores: Floats
    kinds: Floats
    """For each text, the share of each of KINDS, were it abusive."""


def first_targets(lessons: Sequence[Lesson], teacher_file: Path) -> Targets:
    toxic, insult, threat, identity = _scores([each.text for each in lessons], teacher_file).T
    place = _AIMED_SHARE * np.max([insult, threat, identity], axis=0) + (1 - _AIMED_SHARE) * toxic
    low, high = np.array([lesson.bounds for lesson in lessons]).T
    for row, lesson in enumerate(lessons):
        if lesson.kind:
            identity[row] = lesson.kind == "identity_attack"
            if not identity[row]:  # Sets of hate speech do not tell its threats apart.
                threat[row] = lesson.kind == "threat"
    shares = {
        "threat": threat,
        "identity_attack": (1 - threat) * identity,
        "insult": (1 - threat) * (1 - identity),
    }
    kinds = np.stack([shares[kind] for kind in KINDS], axis=1)
    return Targets((low + (high - low) * place).astype(np.float32), kinds.astype(np.float32))


def _scores(texts: Sequence[str], teacher_file: Path) -> Floats:
    """toxic-bert takes hours on a CPU, so a regression stands in where its file is silent."""
    rows = read_json_lines(teacher_file)
    known = {tidy(row["text"]): [float(row[label]) for label in _LABELS] for row in rows}
    stand_in = make_pipeline(
        make_union(
            TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), min_df=3, sublinear_tf=True),
        ),
        Ridge(tol=1e-3),
    ).fit(list(known), logit(np.clip(list(known.values()), _EPSILON, 1 - _EPSILON)))
    guesses = expit(stand_in.predict(texts))
    return np.array([known.get(*each) for each in zip(texts, guesses, strict=True)], np.float32)
