"""Thresholds that override the bundle's, and the second opinion."""

import numpy as np
import pytest

from tests.support.posts import ABUSIVE, CLEAN
from tests.support.processes import json_lines, upstander
from upstander.model.bundle import SHIPPED, Bundle
from upstander.model.classifier import Classifier
from upstander.model.prediction import Prediction
from upstander.model.splitting import MAX_TEXT_CHARS
from upstander.scoring.moderator import Moderator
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


def test_from_a_doubt_of_0_every_text_gets_the_mean_but_blank_and_huge_ones():
    class Second:
        abusive = np.array([True])

        def predict(self, texts):
            return Prediction(np.full((len(texts), 1), 0.8), np.zeros(len(texts), np.bool_))

    texts = ["scored 0", "", " \n", "a" * (MAX_TEXT_CHARS + 1)]
    first = Prediction(np.zeros((4, 2), np.float32), np.zeros(4, np.bool_))
    revised = SecondOpinion(Second(), 0, 0.9).revise(texts, first, np.array([True, True]))
    assert revised.probabilities.sum(axis=1) == pytest.approx([0.4, 0, 0, 0])


def test_the_range_of_doubt_is_part_of_the_models_identity():
    classifier = Classifier(Bundle.read(SHIPPED), "cpu")
    ranges = [(0.2, 0.9), (0, 0.9), (0.2, 1)]
    names = {Moderator(classifier, SecondOpinion(classifier, *each)).model for each in ranges}
    assert len(names) == len(ranges)
