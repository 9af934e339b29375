"""Picks thresholds from a user's own labelled posts."""

from typing import NamedTuple

from msgspec import Struct

from upstander.errors import UpstanderError
from upstander.model.bundle import Thresholds
from upstander_training.evaluation.metrics import Array, Tally, ratio
from upstander_training.evaluation.tables import Table

_FEWEST_POSTS = 20  # A precision that is measured on fewer posts means little.
_COARSE_SHARE = 0.1


class Goal(NamedTuple):
    """What the user asks of the thresholds, and what they know about their traffic."""

    precision: float | None
    """The share of flags that must be right."""
    reviews_per_day: int | None
    """How many posts moderators can look at in a day, whether flagged or in review."""
    posts_per_day: int | None
    abusive_share: float | None
    """The share of abuse in real traffic, if the file is not a fair sample of it."""


class Outcome(Struct, frozen=True):
    """The figures for all the posts that score at or above a threshold."""

    threshold: float
    precision: float
    recall: float
    share: float
    """Their share of the traffic."""
    per_day: int | None
    in_file: int
    """How many posts in the file these figures rest on."""


class Tuned(Struct, frozen=True):
    """The chosen thresholds, and what each of them reports."""

    review_threshold: float
    flag_threshold: float
    flagged: Outcome
    flagged_or_in_review: Outcome
    reviews_per_day: int | None
    """All the posts that a person must look at: those flagged and those in review."""


def tune(is_abusive: Array, scores: Array, present: Thresholds, goal: Goal) -> Tuned:
    """Returns the lowest thresholds that meet the goal.

    A threshold that the goal does not set keeps its present value, unless it must move to fit the
    budget or to keep the review threshold at or below the flag threshold.
    """
    sample = Tally.of(is_abusive, scores)
    traffic = _reweighted(sample, goal.abusive_share)
    lowest = 0.0
    if goal.posts_per_day and goal.reviews_per_day is not None:
        lowest = _for_budget(traffic, goal.reviews_per_day, goal.posts_per_day)
    flag = max(present.flag, lowest)
    if goal.precision:
        flag = _for_precision(sample, traffic, goal.precision, lowest)
    review = lowest or min(present.review, flag)
    flagged = _outcome(sample, traffic, flag, goal.posts_per_day)
    reported = _outcome(sample, traffic, review, goal.posts_per_day)
    return Tuned(review, flag, flagged, reported, reported.per_day)


def tabulate(tuned: Tuned) -> Table:
    """Returns a table with a row for each threshold."""
    header = ["Action", "From score", "Precision", "Recall", "Of posts"]
    rows = []
    for name, it in {"flag": tuned.flagged, "flag or review": tuned.flagged_or_in_review}.items():
        precision = f"{it.precision:.1%}" if it.in_file else "-"
        row = [name, f"{it.threshold:g}", precision, f"{it.recall:.1%}", f"{it.share:.2%}"]
        rows.append(row if it.per_day is None else [*row, f"{it.per_day:,}"])
    if tuned.reviews_per_day is not None:
        header.append("Posts a day")
    return Table("Estimated from this file", header, rows)


def caveats(tuned: Tuned, is_abusive: Array, goal: Goal) -> list[str]:
    """Returns a sentence for each reason why the figures may not hold in real traffic."""
    found = []
    abusive_share = goal.abusive_share or is_abusive.mean()
    if not goal.abusive_share:
        found.append(
            f"Taking {abusive_share:.1%} of your traffic to be abuse, as in this file. "
            "If it is not, pass --abusive-share."
        )
    if tuned.flagged.in_file < _FEWEST_POSTS:
        found.append(
            f"The flag threshold is reached by {tuned.flagged.in_file} of this file's posts, "
            "so its figures are rough."
        )
    if goal.posts_per_day and tuned.reviews_per_day:
        weight = goal.posts_per_day * (1 - abusive_share) / (is_abusive == 0).sum()
        if weight > tuned.reviews_per_day * _COARSE_SHARE:
            found.append(
                f"One harmless post in this file stands for {weight:,.0f} a day, so the daily "
                "figures are rough. Label more harmless posts for better ones."
            )
    return found


def _reweighted(sample: Tally, abusive_share: float | None) -> Tally:
    """Returns the tally of real traffic. Its counts are shares of all posts, and add up to 1."""
    totals = sample.counts.sum(axis=0)
    share = abusive_share or totals[1] / totals.sum()
    return sample._replace(counts=sample.counts / totals * [1 - share, share])


def _for_precision(sample: Tally, traffic: Tally, wanted: float, lowest: float) -> float:
    """Returns the lowest threshold with the wanted precision, but none below `lowest`."""
    precision, _, _ = traffic.curves()
    is_usable = (sample.counts.sum(axis=1).cumsum() >= _FEWEST_POSTS) & (sample.scores > 0)
    if not is_usable.any():
        raise UpstanderError(f"it takes at least {_FEWEST_POSTS} scored posts to measure precision")
    is_usable &= sample.scores >= lowest
    if not is_usable.any():
        raise UpstanderError(
            f"fewer than {_FEWEST_POSTS} of these posts fit the budget, too few to measure "
            "precision on: label more posts, raise --reviews-per-day or leave out --precision"
        )
    is_enough = is_usable & (precision >= wanted - 1e-9)
    if not is_enough.any():
        raise UpstanderError(
            f"no threshold that flags {_FEWEST_POSTS} or more of these posts"
            f"{' within the budget' if lowest else ''} has a precision of {wanted:g}; "
            f"the highest is {precision[is_usable].max():.3f}"
        )
    gains_recall = is_enough & (sample.counts[:, 1] > 0)
    return float(sample.scores[gains_recall if gains_recall.any() else is_enough].min())


def _for_budget(traffic: Tally, reviews_per_day: int, posts_per_day: int) -> float:
    """Returns the lowest threshold at which all the reported posts fit the budget."""
    per_day = traffic.counts.sum(axis=1).cumsum() * posts_per_day
    fits = (per_day <= reviews_per_day + 1e-6) & (traffic.scores > 0)
    if not fits.any():
        raise UpstanderError(
            f"no threshold fits {reviews_per_day:,} reviews a day: the highest score in this file "
            f"alone stands for {per_day[0]:,.0f} posts a day. Label more posts, or raise the budget"
        )
    return float(traffic.scores[fits].min())


def _outcome(sample: Tally, traffic: Tally, threshold: float, posts_per_day: int | None) -> Outcome:
    taken = traffic.counts[traffic.scores >= threshold].sum(axis=0)
    figures = ratio(taken[1], taken.sum()), taken[1] / traffic.counts[:, 1].sum(), taken.sum()
    precision, recall, share = (round(float(each), 6) for each in figures)
    per_day = round(taken.sum() * posts_per_day) if posts_per_day else None
    in_file = int(sample.counts[sample.scores >= threshold].sum())
    return Outcome(threshold, precision, recall, share, per_day, in_file)
