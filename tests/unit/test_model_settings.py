"""Thresholds that override the bundle's, and the second opinion."""

import numpy as np
import pytest

from tests.support.posts import ABUSIVE, CLEAN
from tests.support.processes import json_lines, upstander
from upstander.model.bundle import SHIPPED
from upstander.model.prediction import Prediction
from upstander.scoring.second_opinion import SecondOpinion


def actions(*options):
    done = upstander("score", "--text", CLEAN, "--text", ABUSIVE, *options)
    return [result["action"] for result in json_lines(done.stdout)]


def test_settings_override_the_thresholds():
    assert actions("--review-threshold", 0.0001, "--flag-threshold", 1) == ["review", "review"]


def test_the_threshold_that_is_not_set_gives_way():
    assert actions("--flag-threshold", 0.0001) == ["flag", "flag"]
    assert actions("--review-threshold", 1) == ["allow", "allow"]


def test_thresholds_in_the_wrong_order_are_refused():
    options = ("--review-threshold", 0.9, "--flag-threshold", 0.5)
    done = upstander("score", "--text", CLEAN, *options, status=1)
    assert "review_threshold must not be above flag_threshold" in done.stderr


def test_a_second_opinion_is_named_with_the_model():
    done = upstander("score", "--text", CLEAN, "--second-opinion", SHIPPED)
    assert done.stderr.count("default@") == 2


def test_only_doubtful_texts_that_both_can_read_get_the_mean():
    class Second:
        abusive = np.array([True])

        def predict(self, texts):
            self.asked = texts
            return Prediction(np.float32([[0.9], [0]]), np.array([False, True]))

    first = np.float32([[0.9, 0.1, 0], [0.5, 0.4, 0.1], [0.5, 0.5, 0], [0.05, 0.95, 0]])
    revised = SecondOpinion(second := Second(), 0.2, 0.9).revise(
        ["low", "doubtful", "foreign to the second", "high"],
        Prediction(first, np.zeros(4, np.bool_)),
        abusive=np.array([False, True, True]),
    )
    assert second.asked == ["doubtful", "foreign to the second"]
    assert revised.probabilities[1] == pytest.approx([0.3, 0.56, 0.14])
    assert (revised.probabilities[[0, 2, 3]] == first[[0, 2, 3]]).all()
