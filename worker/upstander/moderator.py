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
        probabilities = np.zeros((len(texts), len(self.classifier.abusive)), np.float32)
        unreadable = np.zeros(len(texts), np.bool_)
        failed: list[int] = []

        def fill(start: int, end: int, is_retry: bool = False) -> None:
            try:
                found = self.classifier.predict(texts[start:end])
                probabilities[start:end], unreadable[start:end] = found
            except ModelError:
                self.classifier.verify()
                if end - start > 1:
                    fill(start, (start + end) // 2)
                    fill((start + end) // 2, end)
                elif is_retry:
                    failed.append(start)
                else:
                    fill(start, end, is_retry=True)

        fill(0, len(texts))
        return Verdicts(self.classifier, probabilities, unreadable, failed)
