import numpy as np
import pytest

from tests.training import corpus
from upstander.errors import UpstanderError
from upstander.model.bundle import Thresholds
from upstander_training.tuning import Goal, tune

RANDOM = np.random.default_rng(0)
SCORES = RANDOM.random(5000).round(4)
IS_ABUSIVE = RANDOM.random(5000) < SCORES
PRESENT = Thresholds(0.4, 0.8)


def tuned(precision=None, reviews=None, posts=None, share=None):
    return tune(IS_ABUSIVE, SCORES, PRESENT, Goal(precision, reviews, posts, share))


def test_the_flag_threshold_is_the_lowest_that_is_precise_enough():
    flag = tuned(precision=0.85).flag_threshold
    assert IS_ABUSIVE[flag <= SCORES].mean() >= 0.85
    lower = np.unique(SCORES[IS_ABUSIVE & (flag > SCORES)])
    assert all(IS_ABUSIVE[cut <= SCORES].mean() < 0.85 for cut in lower)


def test_the_reviews_fill_the_budget_and_stay_within_it():
    found = tuned(reviews=1000, posts=10_000)
    in_review = (found.review_threshold <= SCORES) & (found.flag_threshold > SCORES)
    assert found.flag_threshold == PRESENT.flag
    assert 990 <= found.reviews_per_day == in_review.sum() * 2 <= 1000


def test_a_budget_of_nothing_sends_nothing_to_review():
    assert tuned(reviews=0, posts=10_000).review_threshold == PRESENT.flag


def test_rarer_abuse_needs_a_higher_threshold():
    assert tuned(0.7, share=0.1).flag_threshold > tuned(0.7).flag_threshold


def test_a_precision_out_of_reach_is_refused_with_the_best_there_is():
    with pytest.raises(UpstanderError, match=r"precision of 0\.9; the highest is 0\.[1-6]"):
        tune(~IS_ABUSIVE, SCORES, PRESENT, Goal(0.9, None, None, None))


def test_score_does_what_tune_promised(command, binary_file):
    found = command("tune", binary_file, "--precision", 0.95).json()
    options = ("--flag-threshold", found["flag_threshold"])
    lines = command("score", binary_file, *options).stdout.splitlines()
    labels = [label for _, label in corpus.make_rows()]
    flagged = [label == "1" for label, line in zip(labels, lines, strict=True) if '"flag"' in line]
    assert np.mean(flagged) == pytest.approx(found["flagged"]["precision"], abs=1e-5)
    assert np.mean(flagged) >= 0.95
