"""A build's figures: its corpus, and its models on validation and on the held-back labels."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from upstander.model.batching import Floats
from upstander_training.distillation.corpus import Corpus
from upstander_training.distillation.measurements import ranking_quality
from upstander_training.distillation.policy import OUTPUTS, known_outputs
from upstander_training.distillation.training_example import TrainingExample
from upstander_training.evaluation.metrics import Array
from upstander_training.evaluation.tables import Table

_FIGURES = "ROC AUC, and the share caught at 1% false alarms"


def describe_corpus(corpus: Corpus) -> Table:
    parts = {
        "Training": corpus.training,
        "Labelled": [each for each in corpus.training if each.is_labelled()],
        "By the policy": [each for each in corpus.training if each.code],
        "Held back": corpus.held_back,
        "Validation": corpus.validation,
    }
    counts = [Counter(each.language for each in part) for part in parts.values()]
    rows = [[name, *(f"{c[name]:,}" for c in counts)] for name, _ in counts[0].most_common()]
    return Table("Texts in the corpus", ["Language", *parts], rows)


def measured_examples(corpus: Corpus) -> list[TrainingExample]:
    """Returns the validation posts, and the held-back posts that are not borderline."""
    return [*corpus.validation, *(each for each in corpus.held_back if each.is_unambiguous())]


def compare_models(examples: Sequence[TrainingExample], scores: Mapping[str, Array]) -> Table:
    """Returns a row for each set. A model's score is NaN for a text that it cannot read."""
    sets = np.array([f"held back, {e.language}" if e.code else e.source for e in examples])
    truth = np.array([each.is_abusive() for each in examples])
    rows = [
        _row(name, truth[sets == name], [each[sets == name] for each in scores.values()])
        for name in sorted(
            set(sets.tolist()), key=lambda name: ("held back" in name, name[-2:], name)
        )
    ]
    return Table(f"Abuse: {_FIGURES}", ["Set", "Posts", "Abusive", *scores], rows)


def compare_outputs(examples: Sequence[TrainingExample], probabilities: Floats) -> Table:
    """Returns a row for each kind and signal, measured on the posts with the policy's label."""
    known = [known_outputs(each) if each.code else {} for each in examples]
    rows = []
    for column, name in enumerate(OUTPUTS[1:], 1):
        truth = np.array([each[name] for each in known if name in each], np.bool_)
        rows.append(_row(name, truth, [probabilities[[name in each for each in known], column]]))
    return Table(f"Kinds and signals: {_FIGURES}", ["Output", "Posts", "With it", "blend"], rows)


def _row(name: str, truth: Array, scores: Sequence[Array]) -> list[str]:
    figures = [
        "{:.3f} {:.0%}".format(*ranking_quality(truth, each))
        if 0 < truth.sum() < len(truth) and not np.isnan(each).any()
        else ""
        for each in scores
    ]
    return [name, f"{len(truth):,}", f"{truth.sum():,}", *figures]
