"""The loss and the warm-up that the teacher and the student share."""

from typing import Any

from keras import ops

FLOOR = 1e-3
"""How near 0 or 1 a target may be, so that its logit stays finite."""

_RANK_WEIGHT = 0.04
WARM_UP_SHARE = 0.06


def graded_loss(scores: Any, logits: Any) -> Any:
    """Cross-entropy barely sees the order of harmless texts, so the logits' distance is added."""
    scores = ops.clip(scores, FLOOR, 1 - FLOOR)
    distance = ops.square(logits - ops.log(scores / (1 - scores)))
    entropy = ops.binary_crossentropy(scores, logits, from_logits=True)
    return ops.mean(entropy + _RANK_WEIGHT * distance, axis=-1)
