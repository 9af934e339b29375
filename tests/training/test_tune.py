import numpy as np
import pytest

from tests.training import corpus
from upstander.errors import UpstanderError
from upstander.model.bundle import Thresholds
from upstander_training.tuning import Goal, caveats, tabulate, tune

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


@pytest.mark.parametrize("budget", [100, 1000, 4000])
@pytest.mark.parametrize("precision", [None, 0.85])
def test_flags_and_reviews_together_fill_the_budget_and_stay_within_it(precision, budget):
    found = tuned(precision, reviews=budget, posts=10_000)
    reported = (found.review_threshold <= SCORES).sum() * 2
    assert budget - 10 <= found.reviews_per_day == reported <= budget
    assert found.review_threshold <= found.flag_threshold
    assert IS_ABUSIVE[found.flag_threshold <= SCORES].mean() >= (precision or 0)


def test_the_flag_threshold_stays_where_the_budget_has_room_for_its_flags():
    assert tuned(reviews=4000, posts=10_000).flag_threshold == PRESENT.flag


def test_a_budget_counts_the_false_flags_of_traffic_where_abuse_is_rare():
    found = tuned(reviews=300, posts=200_000, share=0.01)
    reported = found.review_threshold <= SCORES
    per_day = 2000 * reported[IS_ABUSIVE].mean() + 198_000 * reported[~IS_ABUSIVE].mean()
    assert 0 < round(per_day) == found.reviews_per_day <= 300


@pytest.mark.parametrize(
    ("precision", "budget", "cause"), [(None, 0, "no threshold fits"), (0.9, 10, "too few")]
)
def test_a_budget_too_small_to_measure_is_refused(precision, budget, cause):
    with pytest.raises(UpstanderError, match=cause):
        tuned(precision, reviews=budget, posts=10_000)


def test_the_table_gives_each_threshold_its_precision_and_posts_a_day():
    found = tuned(reviews=4000, posts=10_000)
    thresholds = found.flag_threshold, found.review_threshold
    for row, threshold in zip(tabulate(found).rows, thresholds, strict=True):
        taken = IS_ABUSIVE[threshold <= SCORES]
        assert {f"{threshold:g}", f"{taken.mean():.1%}", f"{len(taken) * 2:,}"} <= set(row)


@pytest.mark.parametrize(("posts", "is_rough"), [(5000, False), (200_000, True)])
def test_a_file_too_small_for_the_traffic_is_called_rough(posts, is_rough):
    goal = Goal(None, 300, posts, 0.01)
    said = " ".join(caveats(tune(IS_ABUSIVE, SCORES, PRESENT, goal), IS_ABUSIVE, goal))
    assert ("daily figures are rough" in said) == is_rough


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
