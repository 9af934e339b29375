"""The first stage: a few weights for each id, which clear the plainly harmless windows."""

import io
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from upstander.model.batching import Floats, Windows
from upstander.model.bundle import PrefilterSettings

_SUREST = 1e-5

FOREIGN_FROM = 3.0
"""The language weights' sum, over the root of their count, from which a window is foreign."""


class Glance(NamedTuple):
    scores: Floats
    is_foreign: NDArray[np.bool_]


class Prefilter:
    """Its rows are language weights, weights that are averaged, and then weights whose highest
    counts. Thanks to those last, no amount of harmless text hides a telling word."""

    def __init__(self, weights: bytes, screening: PrefilterSettings) -> None:
        self.clears_below, self._share = screening.clears_below, screening.share
        self._language, self._means, *self._peaks = np.load(io.BytesIO(weights)).astype(np.float32)

    def glance(self, windows: Windows) -> Glance:
        # A stretch is reduced from one bound to the next, so every other result is a window's.
        bounds = np.stack([windows.starts, windows.starts + windows.lengths], axis=1).ravel()
        ids = np.append(windows.ids, 0).astype(np.intp, copy=False)

        def over_windows(reduction: np.ufunc, weights: Floats) -> Floats:
            return reduction.reduceat(weights.take(ids), bounds)[::2]

        lengths = windows.lengths.astype(np.float32)
        logits = over_windows(np.add, self._means) / lengths
        for weights in self._peaks:
            logits += over_windows(np.maximum, weights)
        is_foreign = over_windows(np.add, self._language) > FOREIGN_FROM * np.sqrt(lengths)
        return Glance(_sigmoid(logits), is_foreign)

    def weigh_in(self, own: Floats, networks: Floats) -> Floats:
        """A weighted mean of the two logits. The plainer model steadies the other."""
        return _sigmoid(self._share * _logit(own) + (1 - self._share) * _logit(networks))


def load_prefilter(weights: bytes, screening: PrefilterSettings | None) -> Prefilter | None:
    return Prefilter(weights, screening) if screening else None


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)


def _logit(scores: Floats) -> Floats:
    scores = scores.clip(_SUREST, 1 - _SUREST)
    logits: Floats = np.log(scores / (1 - scores))
    return logits
