"""Picks thresholds from a user's own labelled posts."""

from typing import NamedTuple

import numpy as np
from msgspec import Struct

from upstander.errors import UpstanderError
from upstander.model.bundle import Thresholds
from upstander_training.evaluation.metrics import Array, Tally, ratio
from upstander_training.evaluation.tables import Table

_FEWEST_FLAGS = 20


class Goal(NamedTuple):
    precision: float | None
    """Of flags."""
    reviews_per_day: int | None
    posts_per_day: int | None
    abusive_share: float | None
    """In real traffic, if the file is not a fair sample of it."""


class Catch(Struct, frozen=True):
    """What a threshold takes: its precision and recall, and its share of all posts."""

    threshold: float
    precision: float
    recall: float
    share: float


class Tuned(Struct, frozen=True):
    review_threshold: float
    flag_threshold: float
    flagged: Catch
    flagged_or_in_review: Catch
    reviews_per_day: int | None


def tune(is_abusive: Array, scores: Array, present: Thresholds, goal: Goal) -> Tuned:
    """The lowest thresholds that meet the goal. One that the goal says nothing of is kept."""
    sample = Tally.of(is_abusive, scores)
    traffic = _reweighted(sample, goal.abusive_share)
    flag = _for_precision(sample, traffic, goal.precision) if goal.precision else present.flag
    review = min(present.review, flag)
    if goal.posts_per_day and goal.reviews_per_day is not None:
        review = _for_budget(traffic, flag, goal.reviews_per_day / goal.posts_per_day)
    flagged, reported = _catch(traffic, flag), _catch(traffic, review)
    reviews = goal.posts_per_day and round((reported.share - flagged.share) * goal.posts_per_day)
    return Tuned(review, flag, flagged, reported, reviews)


def tabulate(tuned: Tuned) -> Table:
    outcomes = {"flag": tuned.flagged, "flag or review": tuned.flagged_or_in_review}
    rows = [
        [name, f"{it.threshold:g}", f"{it.precision:.1%}", f"{it.recall:.1%}", f"{it.share:.2%}"]
        for name, it in outcomes.items()
    ]
    return Table("On this file", ["Action", "From score", "Precision", "Recall", "Of posts"], rows)


def _reweighted(sample: Tally, abusive_share: float | None) -> Tally:
    """Its counts are shares of all posts."""
    totals = sample.counts.sum(axis=0)
    share = abusive_share or totals[1] / totals.sum()
    return sample._replace(counts=sample.counts / totals * [1 - share, share])


def _for_precision(sample: Tally, traffic: Tally, wanted: float) -> float:
    precision, _, _ = traffic.curves()
    is_usable = (sample.counts.sum(axis=1).cumsum() >= _FEWEST_FLAGS) & (sample.scores > 0)
    if not is_usable.any():
        raise UpstanderError(f"it takes at least {_FEWEST_FLAGS} scored posts to measure precision")
    is_enough = is_usable & (precision >= wanted - 1e-9)
    if not is_enough.any():
        raise UpstanderError(
            f"no threshold that flags {_FEWEST_FLAGS} or more of these posts has a precision of "
            f"{wanted:g}; the highest is {precision[is_usable].max():.3f}"
        )
    gains_recall = is_enough & (sample.counts[:, 1] > 0)
    return float(sample.scores[gains_recall if gains_recall.any() else is_enough].min())


def _for_budget(traffic: Tally, flag: float, share: float) -> float:
    below = (traffic.scores < flag) & (traffic.scores > 0)
    fits = traffic.counts[below].sum(axis=1).cumsum() <= share + 1e-12
    return float(np.min(traffic.scores[below][fits], initial=flag))


def _catch(traffic: Tally, threshold: float) -> Catch:
    taken = traffic.counts[traffic.scores >= threshold].sum(axis=0)
    figures = ratio(taken[1], taken.sum()), taken[1] / traffic.counts[:, 1].sum(), taken.sum()
    return Catch(threshold, *(round(float(each), 6) for each in figures))
