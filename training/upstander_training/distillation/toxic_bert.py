"""The first teacher: toxic-bert, whose scores choose each text's target within its bounds."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union

from upstander.model.batching import Floats
from upstander_training.distillation.corpus import remove_placeholders
from upstander_training.distillation.files import read_json_lines
from upstander_training.distillation.training_example import KINDS, TrainingExample

_LABELS = ("toxic", "insult", "threat", "identity_hate")
_AIMED_SHARE = 0.75  # The rest of the weight is on `toxic`, which is high for swearing too.
_EPSILON = 1e-4


class Targets(NamedTuple):
    scores: Floats
    kinds: Floats
    """For each text, the share of each of KINDS if the text is abusive."""


def toxic_bert_targets(examples: Sequence[TrainingExample], teacher_file: Path) -> Targets:
    toxic, insult, threat, identity = _scores([each.text for each in examples], teacher_file).T
    place = _AIMED_SHARE * np.max([insult, threat, identity], axis=0) + (1 - _AIMED_SHARE) * toxic
    low, high = np.array([example.bounds for example in examples]).T
    for row, example in enumerate(examples):
        if example.kind:
            identity[row] = example.kind == "identity_attack"
            if not identity[row]:  # Sets of hate speech do not tell its threats apart.
                threat[row] = example.kind == "threat"
    shares = {
        "threat": threat,
        "identity_attack": (1 - threat) * identity,
        "insult": (1 - threat) * (1 - identity),
    }
    kinds = np.stack([shares[kind] for kind in KINDS], axis=1)
    return Targets((low + (high - low) * place).astype(np.float32), kinds.astype(np.float32))


def _scores(texts: Sequence[str], teacher_file: Path) -> Floats:
    """Returns the stored scores. A regression estimates the others, since toxic-bert takes
    hours."""
    rows = read_json_lines(teacher_file)
    stored = {
        remove_placeholders(row["text"]): [float(row[label]) for label in _LABELS] for row in rows
    }
    regression = make_pipeline(
        make_union(
            TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), min_df=3, sublinear_tf=True),
        ),
        Ridge(tol=1e-3),
    ).fit(list(stored), logit(np.clip(list(stored.values()), _EPSILON, 1 - _EPSILON)))
    guesses = expit(regression.predict(texts))
    return np.array([stored.get(*each) for each in zip(texts, guesses, strict=True)], np.float32)
