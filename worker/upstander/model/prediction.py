"""Texts to label probabilities, through any network: in ONNX Runtime, or still in training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from upstander.model import batching
from upstander.model.batching import Floats, Ids, Indexes, Windows
from upstander.model.evidence import Ranges, heaviest_tokens, ranges_by_text
from upstander.model.screen import Screen
from upstander.model.text.encoding import BatchEncoder, Encoded

_TINY = 1e-30
_LONG_TOKENS, _CLOSE_TOKENS, _TOKENS_BEFORE = 32, 12, 7
_SUSPECT_FROM = 0.55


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


@dataclass(frozen=True)
class Predictor:
    encoder: BatchEncoder
    network: Network
    abusive: NDArray[np.bool_]
    """Marks the labels that count as abuse."""
    screen: Screen | None = None
    evidence_from: float = np.inf
    """The score below which nobody will ask for evidence."""
    limits: batching.Limits = batching.CPU

    def predict(self, texts: Sequence[str]) -> Prediction:
        """A long text gets its most abusive window's probabilities. One without tokens, zeros."""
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


def rescale(probabilities: Floats, abusive: NDArray[np.bool_], scores: Floats) -> Floats:
    """The same proportions among the abusive labels, and among the others, with a new score."""
    old, new = (probabilities @ abusive)[:, None], scores[:, None]
    factors = np.where(abusive, new, 1 - new) / np.where(abusive, old, 1 - old).clip(_TINY)
    scaled: Floats = probabilities * factors
    return scaled


def _worst_windows(owners: Indexes, scores: Floats) -> Indexes | slice:
    if (owners[1:] != owners[:-1]).all():
        return slice(None)
    is_first = np.diff(owners, prepend=-1) > 0
    highest = np.maximum.reduceat(scores, is_first.nonzero()[0])
    return np.flatnonzero(scores == highest[is_first.cumsum() - 1])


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
