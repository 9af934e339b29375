"""Texts to label probabilities, through any network: in ONNX Runtime, or still in training."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from upstander.model import batching
from upstander.model.text.encoder import Encoder

Network = Callable[[NDArray[np.int32]], NDArray[np.float32]]
Prediction = tuple[NDArray[np.float32], NDArray[np.bool_]]

_TOKEN_BUDGET = 2048


def predict(
    texts: Sequence[str], encoder: Encoder, network: Network, abusive: NDArray[np.bool_]
) -> Prediction:
    """Each text's label probabilities, and whether it was unreadable.

    A long text gets those of its most abusive window; one without tokens gets zeros.
    `abusive` marks the labels that count as abuse.
    """
    encoded = [encoder.encode(text) for text in texts]
    owners: list[int] = []
    windows: list[list[int]] = []
    for index, own_windows in enumerate(encoded):
        for window in own_windows or ():
            owners.append(index)
            windows.append(window)

    by_window = np.empty((len(windows), len(abusive)), np.float32)
    for group in batching.by_length(windows, _TOKEN_BUDGET):
        by_window[group] = network(batching.pad([windows[index] for index in group]))

    worst_first = np.argsort(-by_window[:, abusive].sum(axis=1))
    scored, worst = np.unique(np.array(owners, np.intp)[worst_first], return_index=True)
    by_text = np.zeros((len(texts), len(abusive)), np.float32)
    by_text[scored] = by_window[worst_first[worst]]
    return by_text, np.array([each is None for each in encoded], np.bool_)


def blend(predictions: Sequence[Prediction]) -> Prediction:
    """For each text, the mean over the models that could read it."""
    if len(predictions) == 1:
        return predictions[0]
    probabilities, unreadable = map(np.stack, zip(*predictions, strict=True))
    readers = (~unreadable).sum(axis=0, dtype=np.float32)
    return probabilities.sum(axis=0) / np.maximum(readers, 1)[:, None], readers == 0
