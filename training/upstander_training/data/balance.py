"""Two ways to handle class imbalance: example weights, and resampling."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from upstander_training.recipes.schema import Resampling

_SMOTE_NEIGHBOURS = 5


def example_weights(targets: NDArray[np.intp], balance: float) -> NDArray[np.float64]:
    """Returns weights that average 1. A balance of 0 weighs examples equally, and 1 classes."""
    weights = np.bincount(targets)[targets] ** -float(balance)
    return np.asarray(weights / weights.mean(), np.float64)


def resample(
    rows: Any, targets: NDArray[np.intp], method: Resampling, seed: int
) -> tuple[Any, NDArray[np.intp]]:
    """Returns equally many rows of each class. Use it only on the training side of a split."""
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
