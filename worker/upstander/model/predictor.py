"""Texts to label probabilities, through any network: in ONNX Runtime, or still in training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from upstander.model import batching
from upstander.model.batching import Floats, Indexes, Windows
from upstander.model.evidence import heaviest_tokens, ranges_by_text
from upstander.model.prediction import Network, Outputs, Prediction, rescale
from upstander.model.prefilter import Prefilter
from upstander.model.splitting import Splitter
from upstander.model.text.encoding import BatchEncoder, Encoded

_LONG_TOKENS, _CLOSE_TOKENS, _TOKENS_BEFORE = 32, 12, 7
_SUSPECT_FROM = 0.55


@dataclass(frozen=True)
class Predictor:
    encoder: BatchEncoder
    network: Network
    abusive: NDArray[np.bool_]
    """Marks the labels that count as abuse."""
    screen: Prefilter | None = None
    evidence_from: float = np.inf
    """The score below which nobody will ask for evidence."""
    limits: batching.Limits = batching.CPU

    def predict(self, texts: Sequence[str]) -> Prediction:
        """A long text gets its most abusive window's probabilities. One without tokens, zeros."""
        return Splitter(self._predict_part, self.encoder.cost, self.abusive).predict(texts)

    def _predict_part(self, texts: Sequence[str]) -> Prediction:
        encoded = self.encoder.encode_batch(texts)
        by_window = np.zeros((len(encoded.owners), len(self.abusive)), np.float32)
        doubtful = self._screen(encoded, by_window) if self.screen else np.arange(len(by_window))
        telling = self._ask_network(encoded, doubtful, by_window)
        by_text = np.zeros((len(texts), len(self.abusive)), np.float32)
        worst = _worst_windows(encoded.owners, by_window @ self.abusive)
        by_text[encoded.owners[worst]] = by_window[worst]
        if not (telling and encoded.tokens):
            return Prediction(by_text, encoded.unreadable)
        ranges = ranges_by_text(np.concatenate(telling), encoded.tokens)
        return Prediction(by_text, encoded.unreadable, ranges)

    def _screen(self, encoded: Encoded, by_window: Floats) -> Indexes:
        """Gives each window the screen's score, as the first abusive label's, and marks the texts
        that are foreign throughout. Returns the windows that are not cleared."""
        assert self.screen
        scores, is_foreign = self.screen.glance(encoded.windows)
        by_window[:, self.abusive.argmax()] = scores
        encoded.unreadable[encoded.owners[is_foreign]] = True
        encoded.unreadable[encoded.owners[~is_foreign]] = False
        return (scores >= self.screen.clears_below).nonzero()[0]

    def _ask_network(self, encoded: Encoded, rows: Indexes, by_window: Floats) -> list[Indexes]:
        """Fills in those rows. Returns the tokens that are evidence."""
        telling = []
        for group in batching.by_length(encoded.windows.lengths[rows], self.limits):
            windows = encoded.windows.only(rows[group])
            probabilities, weights = self._run(windows, by_window[rows[group]])
            if weights is not None and weights.shape[1] > _LONG_TOKENS:
                probabilities = self._look_closer(windows, probabilities, weights)
            by_window[rows[group]] = probabilities
            high = (probabilities @ self.abusive >= self.evidence_from).nonzero()[0]
            if weights is not None and len(high):
                telling.append(heaviest_tokens(windows.only(high), weights[high]))
        return telling

    def _run(self, windows: Windows, earlier: Floats) -> Outputs:
        """With a screen, the earlier probabilities weigh in."""
        probabilities, weights = self.network(windows.pad())
        if self.screen:
            scores = self.screen.weigh_in(earlier @ self.abusive, probabilities @ self.abusive)
            probabilities = rescale(probabilities, self.abusive, scores)
        return Outputs(probabilities, weights)

    def _look_closer(self, windows: Windows, probabilities: Floats, weights: Floats) -> Floats:
        """Harmless text around abuse still lowers its score a little. So in a long window that is
        suspect, the words around the strongest evidence are also scored alone."""
        scores = probabilities @ self.abusive
        rows = ((windows.lengths > _LONG_TOKENS) & (scores >= _SUSPECT_FROM)).nonzero()[0]
        if not len(rows):
            return probabilities
        offsets = (weights[rows].argmax(axis=1) - _TOKENS_BEFORE).clip(
            0, windows.lengths[rows] - _CLOSE_TOKENS
        )
        close = Windows(
            windows.ids, windows.starts[rows] + offsets, np.full(len(rows), _CLOSE_TOKENS)
        )
        found = self._run(close, probabilities[rows]).probabilities
        is_worse = found @ self.abusive > scores[rows]
        probabilities[rows[is_worse]] = found[is_worse]
        return probabilities


def _worst_windows(owners: Indexes, scores: Floats) -> Indexes | slice:
    if (owners[1:] != owners[:-1]).all():
        return slice(None)
    is_first = np.diff(owners, prepend=-1) > 0
    highest = np.maximum.reduceat(scores, is_first.nonzero()[0])
    return np.flatnonzero(scores == highest[is_first.cumsum() - 1])
