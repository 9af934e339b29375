"""Texts to verdicts. It knows no broker: the worker and `score` both call it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from upstander import policy
from upstander.errors import ModelError
from upstander.model.bundle import Description
from upstander.model.classifier import Classifier
from upstander.model.prediction import Prediction, join
from upstander.model.second_opinion import SecondOpinion
from upstander.pace import Pace
from upstander.records import SCORE_DECIMALS, Verdict


class Verdicts:
    """A batch's verdicts. Most are never looked at, so they are built only on request."""

    def __init__(self, described: Description, prediction: Prediction, failed: list[int]) -> None:
        self._labels, self._evidence = described.labels, prediction.evidence
        exact = prediction.probabilities.astype(np.float64)
        self.probabilities = exact.round(SCORE_DECIMALS)
        self.scores = (exact @ described.mark_abusive()).round(SCORE_DECIMALS)
        self._actions = policy.decide(self.scores, described.thresholds)
        self.unreadable = prediction.unreadable & (self._actions == 0)
        """Foreign words around an insult do not excuse it."""
        self.failed = failed
        """Indexes of the texts that crash the model. Their verdicts mean nothing."""

    def pick(self, indexes: Sequence[int]) -> list[Verdict]:
        return list(map(Verdict, *self.columns(indexes)))

    def columns(self, indexes: Sequence[int]) -> list[Iterable[Any]]:
        """One for each field of a Verdict, in order."""
        rows = np.array(indexes, np.intp)
        actions = self._actions[rows].tolist()
        categories: list[dict[str, float]] = [{} for _ in actions]
        for label, column in zip(self._labels, self.probabilities[rows].T.tolist(), strict=True):
            for own, probability in zip(categories, column, strict=True):
                own[label] = probability
        evidence = self._evidence.get
        return [
            map(policy.ACTIONS.__getitem__, actions),
            self.scores[rows].tolist(),
            categories,
            [evidence(i, ()) if act else () for i, act in zip(indexes, actions, strict=True)],
            self.unreadable[rows].tolist(),
        ]

    def reported(self) -> list[int]:
        """Indexes of the texts to flag or to review."""
        indexes: list[int] = self._actions.nonzero()[0].tolist()
        return indexes

    def counts(self) -> Counter[str]:
        """By action, with unreadable texts apart from the allowed ones."""
        by_action = np.bincount(self._actions, minlength=len(policy.ACTIONS)).tolist()
        counts: Counter[str] = Counter(dict(zip(policy.ACTIONS, by_action, strict=True)))
        unreadable = int(self.unreadable.sum())
        counts.update(unreadable=unreadable, allow=-unreadable)
        return counts


class Moderator:
    def __init__(self, classifier: Classifier, second: SecondOpinion | None = None) -> None:
        self.classifier = classifier
        self._second = second
        self._pace = Pace()
        self._classifiers = [classifier, second.classifier] if second else [classifier]
        self.model = "+".join(each.bundle.identity() for each in self._classifiers)

    def describe(self) -> str:
        """Which model runs where, and why not on a GPU if one was wanted."""
        devices = "+".join(dict.fromkeys(each.device for each in self._classifiers))
        cause = next(filter(None, (each.why_not_cuda for each in self._classifiers)), None)
        return f"{self.model} on {devices}" + (f": {cause}" if cause else "")

    def batch_size(self) -> int:
        """How many texts it can judge in about two seconds, going by those so far."""
        own = self._pace.batch_size
        return min(own, self._second.batch_size()) if self._second else own

    def judge(self, texts: Sequence[str]) -> Verdicts:
        """A text that crashes the model fails alone. A model that fails on its own reference
        texts is broken, and raises ModelError."""
        return Verdicts(self.classifier.bundle.description, *self._isolate_failures(texts))

    def _isolate_failures(
        self, texts: Sequence[str], is_retry: bool = False
    ) -> tuple[Prediction, list[int]]:
        try:
            return self._predict(texts), []
        except ModelError:
            for classifier in self._classifiers:
                classifier.verify()
        if half := len(texts) // 2:
            left, failed = self._isolate_failures(texts[:half])
            right, failed_later = self._isolate_failures(texts[half:])
            return join([left, right]), failed + [half + index for index in failed_later]
        if not is_retry:
            return self._isolate_failures(texts, is_retry=True)
        return self._predict([""]), [0]

    def _predict(self, texts: Sequence[str]) -> Prediction:
        with self._pace.timing(texts):
            first = self.classifier.predict(texts)
        return self._second.revise(texts, first, self.classifier.abusive) if self._second else first
