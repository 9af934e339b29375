import re

import huggingface_hub
import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file, save_file

from tests.support.processes import json_lines, upstander
from tests.training.tiny_encoders import write_classifier, write_roberta
from upstander.errors import UpstanderError
from upstander.model.bundle import Bundle
from upstander.model.session import Session
from upstander_training import hub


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


def test_a_setting_that_would_be_ignored_is_refused(command, tmp_path):
    folder = write_classifier(tmp_path / "m", "ab", hidden_act="relu")
    with pytest.raises(UpstanderError, match="hidden_act=relu"):
        command("adopt", folder, "--abusive", "b", "--out", tmp_path / "bundle")


def test_a_score_that_would_always_be_1_is_refused(command, tmp_path):
    folder = write_classifier(tmp_path / "m", "ab")
    with pytest.raises(UpstanderError, match="add up to 1"):
        command("adopt", folder, "--abusive", "a,b", "--out", tmp_path / "bundle")


def test_robertas_token_type_vector_counts(command, tmp_path):
    scores = []
    for is_moved in (False, True):
        folder = write_roberta(tmp_path / f"original-{is_moved}", is_moved)
        command("adopt", folder, "--abusive", "LABEL_1", "--out", tmp_path / "bundle")
        scores += command("score", "--text", "you idiot", "--model", tmp_path / "bundle").scores()
    assert scores[0] == pytest.approx(scores[1], abs=2e-4)


def test_layer_normalisation_is_one_node_which_half_precision_does_not_overflow(command, tmp_path):
    weights = write_roberta(tmp_path / "original", False) / "model.safetensors"
    tensors = load_file(weights)
    tensors["roberta.embeddings.word_embeddings.weight"] *= 400  # Squares pass 65,504.
    save_file(tensors, weights)
    command("adopt", weights.parent, "--abusive", "LABEL_1", "--out", tmp_path / "bundle")
    bundle, ids = Bundle.read(tmp_path / "bundle"), np.int32([[2, 9, 4]])
    operations = [node.op_type for node in onnx.load_from_string(bundle.half_network).graph.node]
    assert operations.count("LayerNormalization") == 3
    assert "Sqrt" not in operations
    half, full = (Session(each, 1).run(ids)[0] for each in (bundle.half_network, bundle.network))
    assert half == pytest.approx(full, abs=0.01)


def test_tensorflow_prints_nothing_as_it_starts(tmp_path):
    folder = write_classifier(tmp_path / "original", "ab")
    done = upstander("adopt", folder, "--abusive", "b", "--out", tmp_path / "bundle")
    assert done.stderr.startswith("Wrote bundle@")


def test_a_download_says_nothing_of_the_users_setup(monkeypatch, tiny_bert):
    def download(name, headers, **options):
        sent.append(huggingface_hub.utils.build_hf_headers(token=False, headers=headers))
        return tiny_bert

    sent = []
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert hub.locate("somebody/encoder") == tiny_bert
    assert re.fullmatch(r"upstander/\S+", sent[0]["user-agent"])
