"""What a network and a model answer, and the ways in which answers are combined."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from upstander.model.batching import Floats, Ids
from upstander.model.evidence import Ranges

_TINY = 1e-30


class Outputs(NamedTuple):
    """A network's answer, with a row for each row of ids."""

    probabilities: Floats
    evidence: Floats | None = None
    """How much each id counts towards abuse."""


Network = Callable[[Ids], Outputs]


class Prediction(NamedTuple):
    probabilities: Floats
    """By text, then by label."""
    unreadable: NDArray[np.bool_]
    evidence: Mapping[int, Ranges] = {}
    """By the index of the text."""


def rescale(probabilities: Floats, abusive: NDArray[np.bool_], scores: Floats) -> Floats:
    """The same proportions among the abusive labels, and among the others, with a new score."""
    old, new = (probabilities @ abusive)[:, None], scores[:, None]
    factors = np.where(abusive, new, 1 - new) / np.where(abusive, old, 1 - old).clip(_TINY)
    scaled: Floats = (probabilities * factors).clip(max=1)
    return scaled


def join(parts: Sequence[Prediction]) -> Prediction:
    """The predictions for consecutive parts of one batch."""
    probabilities, unreadable, _ = zip(*parts, strict=True)
    found: dict[int, Ranges] = {}
    offset = 0
    for part in parts:
        found |= {offset + index: ranges for index, ranges in part.evidence.items()}
        offset += len(part.unreadable)
    return Prediction(np.concatenate(probabilities), np.concatenate(unreadable), found)


def blend(predictions: Sequence[Prediction]) -> Prediction:
    """For each text, the mean over the models that could read it. The evidence is the first's."""
    if len(predictions) == 1:
        return predictions[0]
    probabilities = np.stack([each.probabilities for each in predictions])
    can_read = ~np.stack([each.unreadable for each in predictions])
    readers = can_read.sum(axis=0, dtype=np.float32)
    means = (probabilities * can_read[..., None]).sum(axis=0) / np.maximum(readers, 1)[:, None]
    return Prediction(means, readers == 0, predictions[0].evidence)
