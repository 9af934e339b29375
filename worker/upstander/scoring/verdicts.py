"""The verdicts of one batch of texts, held as arrays."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from upstander.errors import ModelError
from upstander.model.bundle import Description
from upstander.model.prediction import Prediction
from upstander.scoring import policy
from upstander.types import SCORE_DECIMALS, Verdict


class Verdicts:
    """Most verdicts are never looked at, so a `Verdict` object is built only on request."""

    def __init__(self, description: Description, prediction: Prediction, failed: list[int]) -> None:
        self._labels, self._evidence = description.labels, prediction.evidence
        exact = prediction.probabilities.astype(np.float64)
        self.probabilities = exact.round(SCORE_DECIMALS)
        self.scores = (exact @ description.mark_abusive()).round(SCORE_DECIMALS)
        self._actions = policy.decide(self.scores, description.thresholds)
        # A text that is reported was understood well enough, whatever else is in it.
        self.unreadable = prediction.unreadable & (self._actions == 0)
        self.failed = failed
        """The indexes of the texts that the model failed on. They have no verdict."""

    def pick(self, indexes: Sequence[int]) -> list[Verdict]:
        """Returns the verdicts at those indexes. Raises ModelError if one of them failed."""
        return list(map(Verdict, *self.columns(indexes)))

    def columns(self, indexes: Sequence[int]) -> list[Iterable[Any]]:
        """Returns the same verdicts as `pick`, as one column for each field of `Verdict`."""
        if self.failed and not set(self.failed).isdisjoint(indexes):
            raise ModelError("the model failed on a text, so it has no verdict")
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
        """Returns the indexes of the texts to flag or to review."""
        indexes: list[int] = self._actions.nonzero()[0].tolist()
        return indexes

    def counts(self, leave_out: Collection[int] = ()) -> Counter[str]:
        """Counts the verdicts by action. Unreadable texts are counted apart from allowed ones."""
        skipped = [*self.failed, *leave_out]
        by_action = np.bincount(np.delete(self._actions, skipped), minlength=len(policy.ACTIONS))
        counts: Counter[str] = Counter(dict(zip(policy.ACTIONS, by_action.tolist(), strict=True)))
        unreadable = int(np.delete(self.unreadable, skipped).sum())
        counts.update(unreadable=unreadable, allow=-unreadable)
        return counts
