"""The metrics agree with scikit-learn's."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from upstander_training.evaluation.metrics import Confusion, Tally, count_pairs, resamples
from upstander_training.thresholds import choose_thresholds

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Scikit-learn's, about 0/0.

classes = st.integers(0, 3)
scored_texts = st.lists(st.tuples(st.booleans(), st.integers(0, 20).map(lambda n: n / 20)))


@given(pairs=st.lists(st.tuples(classes, classes), min_size=1))
def test_metrics_of_classes(pairs):
    truth, predicted = np.array(pairs).T
    confusion = Confusion(count_pairs(truth, predicted, (4, 4)))
    assert confusion.mcc() == pytest.approx(metrics.matthews_corrcoef(truth, predicted))
    for kind, found in confusion.averages().items():
        expected = metrics.precision_recall_fscore_support(truth, predicted, average=kind)
        assert list(found.values()) == pytest.approx(expected[:3])
    expected = metrics.precision_recall_fscore_support(truth, predicted, labels=range(4))
    np.testing.assert_allclose(list(confusion.by_class().values()), expected[:3])


@given(texts=scored_texts)
def test_metrics_of_scores(texts):
    truth, scores = map(np.array, zip((True, 0.5), (False, 0.5), *texts, strict=True))
    tally = Tally.of(truth, scores)
    assert tally.summary() == pytest.approx(
        {
            "roc_auc": metrics.roc_auc_score(truth, scores),
            "average_precision": metrics.average_precision_score(truth, scores),
            "brier": metrics.brier_score_loss(truth, scores),
        }
    )
    expected = metrics.confusion_matrix(truth, scores >= 0.5)
    np.testing.assert_array_equal(tally.confusion(0.5).counts, expected)


def test_resampled_accuracy_spreads_as_a_binomial_does():
    accuracies = Confusion(resamples(np.array([[400, 100], [100, 400]]), 2000)).accuracy()
    assert accuracies.mean() == pytest.approx(0.8, abs=0.002)
    assert accuracies.std() == pytest.approx((0.8 * 0.2 / 1000) ** 0.5, rel=0.1)


def test_thresholds_lie_in_the_gap_between_the_classes():
    thresholds = choose_thresholds(np.repeat([False, True], 50), np.repeat([0.2, 0.8], 50))
    assert (thresholds.review, thresholds.flag) == (0.5, 0.5)


def test_flagging_asks_for_more_than_review_where_the_classes_overlap():
    random = np.random.default_rng(0)
    scores = random.random(5000)
    thresholds = choose_thresholds(random.random(5000) < scores, scores)
    # For calibrated scores, uniform on 0 to 1, the best F1 is at (3 - √5) / 2.
    assert thresholds.review == pytest.approx(0.382, abs=0.05)
    assert thresholds.flag > thresholds.review + 0.1


def test_a_score_of_nothing_is_never_reported():
    assert choose_thresholds(np.array([True, True, False]), np.zeros(3)).review > 0
