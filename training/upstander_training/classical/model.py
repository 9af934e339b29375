"""A fitted estimator and the TF-IDF weighting in front of it."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from upstander.model.batching import Ids
from upstander.model.prediction import Outputs
from upstander_training.trained_model import SKLEARN_FILE


class TfidfModel(NamedTuple):
    weighting: TfidfTransformer
    estimator: Any

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*joblib.load(folder / SKLEARN_FILE))

    def save(self, folder: Path) -> None:
        joblib.dump(tuple(self), folder / SKLEARN_FILE)

    def run(self, ids: Ids) -> Outputs:
        counts = count_ids(ids.tolist(), len(self.weighting.idf_))
        by_class: NDArray[np.float64] = self.estimator.predict_proba(
            self.weighting.transform(counts)
        )
        return Outputs(by_class[:, self.first_output :].astype(np.float32))

    @property
    def first_output(self) -> int:
        """The first class that is an output. Of two classes, only the abusive one is."""
        return int(len(self.estimator.classes_) == 2)


def count_ids(sequences: Sequence[list[int]], vocabulary_size: int) -> sparse.csr_matrix:
    ids = np.fromiter(itertools.chain.from_iterable(sequences), np.int32)
    starts = np.cumsum([0, *map(len, sequences)])
    counts = sparse.csr_matrix((np.ones(len(ids)), ids, starts), (len(sequences), vocabulary_size))
    counts.sum_duplicates()
    return counts
