import numpy as np
import pytest

from tests.support.processes import json_lines
from tests.training.tiny_encoders import write_classifier
from upstander.errors import UpstanderError
from upstander.model.bundle import Bundle
from upstander.model.session import Session


@pytest.mark.parametrize(
    ("problem_type", "expected"),
    [
        (None, {"a": 0.8808, "b": 0.1192}),
        ("multi_label_classification", {"a": 0.7311, "b": 0.2689}),
    ],
)
def test_a_classifier_keeps_its_head(command, tmp_path, problem_type, expected):
    folder = write_classifier(tmp_path / "original", "ab", problem_type=problem_type)
    command("adopt", folder, "--abusive", "b", "--out", tmp_path / "bundle")
    (tmp_path / "texts.txt").write_text("you idiot\n")
    done = command("label", tmp_path / "texts.txt", "--model", tmp_path / "bundle")
    assert json_lines(done.stdout) == [{"text": "you idiot", **expected}]
    assert str(tmp_path) not in (tmp_path / "bundle" / "manifest.json").read_text()
    half = Session(Bundle.read(tmp_path / "bundle").half_network, threads=1)
    found = half.run(np.int32([[2, 9, 4]])).probabilities[0]
    assert found == pytest.approx(list(expected.values()), abs=0.01)


def test_its_labels_are_listed_if_none_is_chosen(command, tmp_path):
    with pytest.raises(UpstanderError, match="--abusive: a, b"):
        command("adopt", write_classifier(tmp_path / "m", "ab"), "--out", tmp_path / "bundle")


def test_an_encoder_without_a_head_is_refused(command, tiny_bert, tmp_path):
    with pytest.raises(UpstanderError, match="is not a text classifier"):
        command("adopt", tiny_bert, "--abusive", "b", "--out", tmp_path / "bundle")


def test_a_score_that_would_always_be_1_is_refused(command, tmp_path):
    folder = write_classifier(tmp_path / "m", "ab")
    with pytest.raises(UpstanderError, match="add up to 1"):
        command("adopt", folder, "--abusive", "a,b", "--out", tmp_path / "bundle")
