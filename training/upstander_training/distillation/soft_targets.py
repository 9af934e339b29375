"""The soft targets that the student learns: the teachers' blend, within each label's bounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from upstander.model.batching import Floats
from upstander_training.distillation.label_targets import label_targets
from upstander_training.distillation.sampling import sample
from upstander_training.distillation.teachers.ensemble import Ensemble, blend
from upstander_training.distillation.training_example import TrainingExample


class SoftTargets(NamedTuple):
    examples: list[TrainingExample]
    values: Floats
    """A row of the policy's outputs for each example, with NaN for those that are not known."""


def soft_targets(
    examples: Sequence[TrainingExample], teachers: Ensemble, scored_texts: int | None
) -> SoftTargets:
    """Has the teachers score that many texts, those with no label first.

    A labelled text that they do not score keeps its label's target, and any other is left out.
    """
    room = len(examples) if scored_texts is None else scored_texts
    labelled = [each for each in examples if each.is_labelled()]
    scored = sample([each for each in examples if not each.is_labelled()], room)
    scored += sample(labelled, room - len(scored))
    done = set(scored)
    kept = scored + [each for each in labelled if each not in done]
    values = label_targets(kept, teachers.toxicity)
    blended, from_labels = blend(teachers.logits(scored)), values[: len(scored)]
    low, high = np.array([each.bounds for each in scored]).T
    from_labels[:, 0] = blended[:, 0].clip(low, high)
    np.copyto(from_labels, blended, where=np.isnan(from_labels))
    return SoftTargets(kept, values)
