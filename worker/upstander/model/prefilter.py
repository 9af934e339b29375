"""The prefilter: a linear model that clears plainly harmless windows before the network runs."""

import io
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from upstander.model.batching import Floats, Windows
from upstander.model.bundle import PrefilterSettings

_EPSILON = 1e-5

FOREIGN_FROM = 3.0
"""A window is foreign if its language weights add up to over this times the root of its length."""


class PrefilterOutput(NamedTuple):
    scores: Floats
    is_foreign: NDArray[np.bool_]


class Prefilter:
    """A table of weights, with a column for each token id.

    The first row detects foreign languages. The second is averaged over a window. Each later row is
    max-pooled, so that no amount of harmless text hides an abusive word.
    """

    def __init__(self, weights: bytes, settings: PrefilterSettings) -> None:
        self.clears_below, self._share = settings.clears_below, settings.share
        self._language_weights, self._mean_weights, *self._max_weights = np.load(
            io.BytesIO(weights)
        ).astype(np.float32)

    def score(self, windows: Windows) -> PrefilterOutput:
        # `reduceat` works from each bound to the next, so every second result is for a window.
        bounds = np.stack([windows.starts, windows.starts + windows.lengths], axis=1).ravel()
        ids = np.append(windows.ids, 0).astype(np.intp, copy=False)

        def over_windows(reduction: np.ufunc, weights: Floats) -> Floats:
            return reduction.reduceat(weights.take(ids), bounds)[::2]

        lengths = windows.lengths.astype(np.float32)
        logits = over_windows(np.add, self._mean_weights) / lengths
        for weights in self._max_weights:
            logits += over_windows(np.maximum, weights)
        is_foreign = over_windows(np.add, self._language_weights) > FOREIGN_FROM * np.sqrt(lengths)
        return PrefilterOutput(_sigmoid(logits), is_foreign)

    def blend_scores(self, prefilter_scores: Floats, network_scores: Floats) -> Floats:
        """Returns a weighted mean of the logits. The simpler model makes the network steadier."""
        share = self._share
        return _sigmoid(share * _logit(prefilter_scores) + (1 - share) * _logit(network_scores))


def load_prefilter(weights: bytes, settings: PrefilterSettings | None) -> Prefilter | None:
    return Prefilter(weights, settings) if settings else None


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)


def _logit(scores: Floats) -> Floats:
    scores = scores.clip(_EPSILON, 1 - _EPSILON)
    logits: Floats = np.log(scores / (1 - scores))
    return logits
