"""A loaded bundle: texts in, label probabilities out."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from upstander.errors import ModelError
from upstander.model import batching
from upstander.model.bundle import Bundle
from upstander.model.session import Session
from upstander.model.words import WordEncoder

Device = Literal["auto", "cuda", "cpu"]
Network = Callable[[NDArray[np.int32]], NDArray[np.float32]]

_TOKEN_BUDGET = 2048
_REFERENCE_TOLERANCE = 1e-3


def predict(
    texts: Sequence[str], encoder: WordEncoder, network: Network, abusive: NDArray[np.bool_]
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Each text's label probabilities, and whether it was unreadable.

    A long text gets those of its most abusive window; one without words gets zeros.
    `abusive` marks the labels that count as abuse.
    """
    encoded = [encoder.encode(text) for text in texts]
    owners: list[int] = []
    windows: list[list[int]] = []
    for index, ids in enumerate(encoded):
        for window in batching.windows(ids or [], encoder.settings.max_tokens):
            owners.append(index)
            windows.append(window)

    by_window = np.empty((len(windows), len(abusive)), np.float32)
    for group in batching.by_length(windows, _TOKEN_BUDGET):
        by_window[group] = network(batching.pad([windows[index] for index in group]))

    worst_first = np.argsort(-by_window[:, abusive].sum(axis=1))
    scored, worst = np.unique(np.array(owners, np.intp)[worst_first], return_index=True)
    by_text = np.zeros((len(texts), len(abusive)), np.float32)
    by_text[scored] = by_window[worst_first[worst]]
    return by_text, np.array([ids is None for ids in encoded], np.bool_)


class Classifier:
    """Warm and verified once made. A text's probabilities never depend on its batch."""

    def __init__(self, bundle: Bundle, device: Device = "auto", threads: int = 1) -> None:
        self.bundle = bundle
        described = bundle.description
        self.abusive = np.isin(described.labels, described.abusive_labels)
        self._encoder = WordEncoder(described.text, bundle.vocabulary, bundle.stop_words)
        self.why_not_cuda: str | None = None
        if device != "cpu":
            try:
                self._start("cuda", threads)
                return
            except ModelError as error:
                if device == "cuda":
                    raise ModelError(f"cannot use --device cuda: {error}") from error
                self.why_not_cuda = str(error)
        self._start("cpu", threads)

    @property
    def device(self) -> str:
        return self._session.device

    def predict(self, texts: Sequence[str]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        return predict(texts, self._encoder, self._session.run, self.abusive)

    def verify(self) -> None:
        """Raises ModelError unless the bundle's reference texts still get their scores."""
        references = self.bundle.references
        found, _ = self.predict([reference.text for reference in references])
        gap = np.abs(found - [reference.probabilities for reference in references]).max()
        if gap > _REFERENCE_TOLERANCE:
            raise ModelError(
                f"the bundle's reference texts score up to {gap:.4f} away from their recorded "
                "scores, so text handling or inference differs from where it was exported"
            )

    def _start(self, device: Literal["cpu", "cuda"], threads: int) -> None:
        self._session = Session(self.bundle.network, device, threads)
        self.verify()
