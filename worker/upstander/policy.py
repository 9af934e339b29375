"""Scores to actions."""

from typing import Literal

from upstander.model.bundle import Thresholds


def action_for(score: float, thresholds: Thresholds) -> Literal["allow", "review", "flag"]:
    if score >= thresholds.flag:
        return "flag"
    return "review" if score >= thresholds.review else "allow"


def lowest_reported(thresholds: Thresholds) -> float:
    """Every score below this is allowed."""
    return min(thresholds.review, thresholds.flag)
