"""Chooses the examples that are worth most, when there is no time for them all."""

import zlib
from collections import Counter
from collections.abc import Sequence

import numpy as np

from upstander_training.distillation.synthetic_data import is_synthetic
from upstander_training.distillation.training_example import TrainingExample

SYNTHETIC_SHARE = 0.06
"""The largest share of synthetic examples. With more, a model learns their style."""


def sample(examples: Sequence[TrainingExample], count: int) -> list[TrainingExample]:
    """Returns at most `count` examples, with those that have the policy's label first.

    Each label of each source gets a share by the square root of its size, so that small sources
    and rare labels count too. A larger sample holds all of a smaller one.
    """
    sizes = Counter((each.source, each.bounds) for each in examples)
    luck = np.array([zlib.crc32(each.text.encode(), 1) for each in examples]) / 2**32
    spread = np.sqrt([sizes[each.source, each.bounds] for each in examples])
    order = np.lexsort((luck * spread, [not each.code for each in examples]))
    ranked = [examples[row] for row in order]
    synthetic = [each for each in ranked if is_synthetic(each)]
    real = len(ranked) - len(synthetic)
    room = int(min(SYNTHETIC_SHARE * count, SYNTHETIC_SHARE / (1 - SYNTHETIC_SHARE) * real))
    surplus = set(synthetic[room:])
    return [each for each in ranked if each not in surplus][:count]
