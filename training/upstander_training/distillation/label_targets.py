"""The targets that the labels give alone, before any teacher is trained."""

from collections.abc import Mapping, Sequence

import numpy as np

from upstander.model.batching import Floats
from upstander_training.distillation.policy import OUTPUTS, known_outputs
from upstander_training.distillation.training_example import TrainingExample

_LOWEST = 0.005


def label_targets(examples: Sequence[TrainingExample], toxicity: Mapping[str, float]) -> Floats:
    """Returns a row of OUTPUTS for each example, with NaN for what its label does not say.

    toxic-bert's score places a text within its label's bounds. Without that score, and for the
    policy's labels, the middle of the bounds does, so a text leans toward the nearer end.
    """
    targets = np.full((len(examples), len(OUTPUTS)), np.nan, np.float32)
    for row, example in enumerate(examples):
        low, high = example.bounds
        middle = (low + high) / 2
        place = middle if example.code else toxicity.get(example.english(), middle)
        targets[row, 0] = max(low + (high - low) * place, min(_LOWEST, high))
        for name, value in known_outputs(example).items():
            targets[row, OUTPUTS.index(name)] = value
    return targets
