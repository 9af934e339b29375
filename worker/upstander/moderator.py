"""Texts to verdicts. It knows no broker: the worker and `score` both call it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from upstander import policy
from upstander.errors import ModelError
from upstander.model.classifier import Classifier
from upstander.records import Verdict

_DECIMALS = 4

_Predictions = tuple[NDArray[np.float32], NDArray[np.bool_], list[int]]
"""Probabilities, which texts are unreadable, and the indexes of those that failed."""


class Verdicts:
    """A batch's verdicts. Most are never looked at, so each is built only on request."""

    def __init__(
        self,
        classifier: Classifier,
        probabilities: NDArray[np.float32],
        unreadable: NDArray[np.bool_],
        failed: Sequence[int],
    ) -> None:
        self._description = classifier.bundle.description
        exact = probabilities.astype(np.float64)
        self._probabilities = exact.round(_DECIMALS)
        self.scores = exact[:, classifier.abusive].sum(axis=1).round(_DECIMALS)
        self.unreadable = unreadable
        self.failed = failed
        """Indexes of the texts that crash the model. Their verdicts mean nothing."""

    def __getitem__(self, index: int) -> Verdict:
        score = self.scores.item(index)
        described = self._description
        return Verdict(
            policy.action_for(score, described.thresholds),
            score,
            dict(zip(described.labels, self._probabilities[index].tolist(), strict=True)),
            evidence=(),
            unreadable=self.unreadable.item(index),
        )

    def reported(self) -> list[int]:
        """Indexes of the texts to flag or to review."""
        floor = policy.lowest_reported(self._description.thresholds)
        indexes: list[int] = np.flatnonzero(self.scores >= floor).tolist()
        return indexes

    def counts(self) -> Counter[str]:
        """By action, with unreadable texts apart from the allowed ones."""
        thresholds = self._description.thresholds
        scores = self.scores[self.reported()].tolist()
        counts: Counter[str] = Counter(policy.action_for(score, thresholds) for score in scores)
        counts["unreadable"] = int(self.unreadable.sum())
        counts["allow"] = len(self.scores) - counts.total()
        return counts


class Moderator:
    def __init__(self, classifier: Classifier) -> None:
        self.classifier = classifier
        self.model = classifier.bundle.identity()

    def describe(self) -> str:
        """Which model runs where, and why not on a GPU if one was wanted."""
        cause = self.classifier.why_not_cuda
        return f"{self.model} on {self.classifier.device}" + (f": {cause}" if cause else "")

    def judge(self, texts: Sequence[str]) -> Verdicts:
        """A text that crashes the model fails alone. A model that fails on its own reference
        texts is broken, and raises ModelError."""
        return Verdicts(self.classifier, *self._predict(texts))

    def _predict(self, texts: Sequence[str], is_retry: bool = False) -> _Predictions:
        try:
            return *self.classifier.predict(texts), []
        except ModelError:
            self.classifier.verify()
        if len(texts) > 1:
            half = len(texts) // 2
            left, right = self._predict(texts[:half]), self._predict(texts[half:])
            failed = left[2] + [half + index for index in right[2]]
            return np.concatenate([left[0], right[0]]), np.concatenate([left[1], right[1]]), failed
        if not is_retry:
            return self._predict(texts, is_retry=True)
        return *self.classifier.predict([""]), [0]
