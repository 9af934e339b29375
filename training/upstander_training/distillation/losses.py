"""The loss and the warm-up that the teacher and the student share."""

from typing import Any

from keras import ops

TARGET_EPSILON = 1e-3
"""Targets are kept this far from 0 and 1, so that their logits are finite."""

_RANK_WEIGHT = 0.04
WARM_UP_SHARE = 0.06


def graded_loss(scores: Any, logits: Any) -> Any:
    """Returns cross-entropy plus the logits' squared distance, which also ranks harmless texts."""
    scores = ops.clip(scores, TARGET_EPSILON, 1 - TARGET_EPSILON)
    distance = ops.square(logits - ops.log(scores / (1 - scores)))
    entropy = ops.binary_crossentropy(scores, logits, from_logits=True)
    return ops.mean(entropy + _RANK_WEIGHT * distance, axis=-1)
