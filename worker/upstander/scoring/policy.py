"""Turns scores into actions, by the thresholds."""

import numpy as np
from numpy.typing import NDArray

from upstander.model.bundle import Thresholds
from upstander.types import Action

ACTIONS: tuple[Action, ...] = ("allow", "review", "flag")


def decide(scores: NDArray[np.float64], thresholds: Thresholds) -> NDArray[np.intp]:
    """Returns each score's action, as an index into ACTIONS."""
    return np.searchsorted([thresholds.review, thresholds.flag], scores, "right")
