"""The classifier: a bundle that is loaded on a device and ready to score texts."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np

from upstander.errors import ModelError
from upstander.model import batching
from upstander.model.bundle import Bundle
from upstander.model.cuda import CudaSession
from upstander.model.prediction import Prediction, blend, join
from upstander.model.predictor import Predictor
from upstander.model.prefilter import load_prefilter
from upstander.model.session import Session
from upstander.model.text.encoder import load_encoder
from upstander.model.text.settings import NgramSettings, SubwordSettings
from upstander.types import SCORE_DECIMALS

Device = Literal["auto", "cuda", "cpu"]

TOLERANCE, HALF_TOLERANCE = 1e-3, 1e-2
"""How far a reference text may be from its recorded score, in full and in half precision."""

_GPU_PART_TEXTS = 512
_ROUNDING = 10.0**-SCORE_DECIMALS


class Classifier:
    """A loaded, warmed and verified bundle. A text's probabilities never depend on its batch."""

    def __init__(
        self, bundle: Bundle, device: Device = "auto", threads: int = 1, evidence_from: float = 1
    ) -> None:
        """Finds evidence for scores from the review threshold, or from `evidence_from` if lower."""
        lowest_with_evidence = min(evidence_from, bundle.description.thresholds.review) - _ROUNDING
        self.bundle = bundle
        self.abusive = bundle.description.mark_abusive()
        self.why_not_cuda: str | None = None
        """Why the GPU is not used, or why it is not used in half precision."""
        self._threads = ThreadPoolExecutor(2)
        bundles = list(filter(None, (bundle, bundle.partner)))
        if device != "cpu":
            try:
                self._models = [
                    self._load_on_gpu(each, threads, lowest_with_evidence) for each in bundles
                ]
                self.device = "cuda"
                return
            except ModelError as error:
                if device == "cuda":
                    raise ModelError(f"cannot use --device cuda: {error}") from error
                self.why_not_cuda = str(error)
        self._models = [
            _Model(each, _cpu_session(each, threads), lowest_with_evidence) for each in bundles
        ]
        self.device = "cpu"

    def predict(self, texts: Sequence[str]) -> Prediction:
        """Scores texts. With a GPU, one thread tokenizes while another waits for the device."""
        if self.device == "cpu" or len(texts) <= _GPU_PART_TEXTS:
            return self._predict(texts)
        starts = range(0, len(texts), _GPU_PART_TEXTS)
        parts = (texts[start : start + _GPU_PART_TEXTS] for start in starts)
        return join(list(self._threads.map(self._predict, parts)))

    def verify(self) -> None:
        """Raises ModelError unless the bundle's reference texts still get their scores."""
        for model in self._models:
            model.verify()

    def _load_on_gpu(self, bundle: Bundle, threads: int, evidence_from: float) -> "_Model":
        """Uses half precision if the bundle has it, and if its scores hold on this GPU."""
        if isinstance(bundle.description.text, NgramSettings):
            raise ModelError("a TF-IDF model's windows have no fixed width, so it runs on a CPU")
        max_tokens = bundle.description.text.max_tokens
        if bundle.half_network:
            try:
                session = CudaSession(bundle.half_network, threads, max_tokens)
                return _Model(bundle, session, evidence_from, HALF_TOLERANCE)
            except ModelError as error:
                self.why_not_cuda = f"in full precision, because half precision failed: {error}"
        return _Model(bundle, CudaSession(bundle.network, threads, max_tokens), evidence_from)

    def _predict(self, texts: Sequence[str]) -> Prediction:
        return blend([model.predict(texts) for model in self._models])


class _Model:
    """The network of one bundle, without its partner's."""

    def __init__(
        self, bundle: Bundle, session: Session, evidence_from: float, tolerance: float = TOLERANCE
    ) -> None:
        description = bundle.description
        self._references, self._tolerance = bundle.references, tolerance
        self._abusive = description.mark_abusive()
        self.predict = Predictor(
            load_encoder(description.text, bundle.lexicon),
            session.run,
            self._abusive,
            load_prefilter(bundle.prefilter_weights, description.prefilter),
            evidence_from,
            session.limits,
        ).predict
        self.verify()

    def verify(self) -> None:
        """Accepts a text if its probabilities match, or its score does.

        Two windows of a text can tie, and rounding then decides whose categories it gets.
        """
        found = self.predict([reference.text for reference in self._references]).probabilities
        errors = found - [reference.probabilities for reference in self._references]
        gap = np.minimum(abs(errors).max(axis=1), abs(errors @ self._abusive)).max()
        if gap > self._tolerance:
            raise ModelError(
                f"the bundle's reference texts score up to {gap:.4f} away from their recorded "
                "scores, so text handling or inference differs from where it was exported"
            )


def _cpu_session(bundle: Bundle, threads: int) -> Session:
    session = Session(bundle.network, threads)
    if isinstance(bundle.description.text, SubwordSettings):
        session.limits = batching.CPU_TRANSFORMER
    return session
