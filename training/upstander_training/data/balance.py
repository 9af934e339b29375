"""Two ways to give a rare class its due: weights, and resampling."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from upstander_training.recipes.schema import Resampling

_SMOTE_NEIGHBOURS = 5


def example_weights(targets: NDArray[np.intp], balance: float) -> NDArray[np.float64]:
    """They average 1. A balance of 0 weighs every example the same, and 1 every class."""
    weights = np.bincount(targets)[targets] ** -float(balance)
    return np.asarray(weights / weights.mean(), np.float64)


def resample(
    rows: Any, targets: NDArray[np.intp], method: Resampling, seed: int
) -> tuple[Any, NDArray[np.intp]]:
    """As many rows of each class as of the others. For the training side of a split only."""
    if method == "none":
        return rows, targets
    from imblearn import over_sampling, under_sampling

    neighbours = min(_SMOTE_NEIGHBOURS, int(np.bincount(targets).min()) - 1)
    sampler = {
        "under": under_sampling.RandomUnderSampler(random_state=seed),
        "over": over_sampling.RandomOverSampler(random_state=seed),
        "smote": over_sampling.SMOTE(random_state=seed, k_neighbors=neighbours),
    }[method]
    rows, targets = sampler.fit_resample(rows, targets)
    return rows, targets
