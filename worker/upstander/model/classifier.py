"""A loaded bundle: texts in, label probabilities out."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from upstander.errors import ModelError
from upstander.model.bundle import Bundle
from upstander.model.prediction import Prediction, blend, predict
from upstander.model.session import Session
from upstander.model.text.encoder import Encoder

Device = Literal["auto", "cuda", "cpu"]

_REFERENCE_TOLERANCE = 1e-3


class Classifier:
    """Warm and verified once made. A text's probabilities never depend on its batch."""

    def __init__(self, bundle: Bundle, device: Device = "auto", threads: int = 1) -> None:
        self.bundle = bundle
        self.abusive = bundle.description.mark_abusive()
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

    def predict(self, texts: Sequence[str]) -> Prediction:
        """Each text's label probabilities, and whether it was unreadable."""
        return blend([model.predict(texts) for model in self._models])

    def verify(self) -> None:
        """Raises ModelError unless the bundle's reference texts still get their scores."""
        for model in self._models:
            model.verify()

    def _start(self, device: Literal["cpu", "cuda"], threads: int) -> None:
        bundles = filter(None, (self.bundle, self.bundle.partner))
        self._models = [_Model(each, Session(each.network, device, threads)) for each in bundles]
        self.device = device
        self.verify()


class _Model:
    """One bundle's own network, without its partner."""

    def __init__(self, bundle: Bundle, session: Session) -> None:
        self._references = bundle.references
        self._abusive = bundle.description.mark_abusive()
        self._encoder = Encoder(bundle.description.text, bundle.lexicon)
        self._session = session

    def predict(self, texts: Sequence[str]) -> Prediction:
        return predict(texts, self._encoder, self._session.run, self._abusive)

    def verify(self) -> None:
        found, _ = self.predict([reference.text for reference in self._references])
        gap = np.abs(found - [reference.probabilities for reference in self._references]).max()
        if gap > _REFERENCE_TOLERANCE:
            raise ModelError(
                f"the bundle's reference texts score up to {gap:.4f} away from their recorded "
                "scores, so text handling or inference differs from where it was exported"
            )
