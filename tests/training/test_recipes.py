from importlib import resources
from pathlib import Path

import keras
import onnx
import pytest

from upstander.errors import UpstanderError
from upstander_training.recipes.catalogue import Catalogue, parse_changes


def find(name, *assignments):
    return Catalogue().find(name, parse_changes(assignments))


@pytest.fixture(scope="module")
def cnn_bilstm(build, binary_file, tmp_path_factory):
    vectors = tmp_path_factory.mktemp("vectors") / "glove.txt"
    vectors.write_text("".join(f"{word}{' 0.25' * 100}\n" for word in ("idiot", "video")))
    return build("cnn-bilstm", binary_file, "--epochs", 1, "--embeddings", vectors)


def test_the_cnn_bilstm_has_the_papers_layers(cnn_bilstm):
    network = keras.saving.load_model(cnn_bilstm / "run" / "model.keras")
    layers = {type(layer).__name__: layer for layer in network.layers}
    embedding, convolution = layers["Embedding"], layers["Conv1D"]
    assert (embedding.output_dim, embedding.trainable) == (100, False)
    assert (convolution.filters, convolution.kernel_size) == (128, (5,))
    assert "MaxPooling1D" in layers
    lstm = layers["Bidirectional"].forward_layer
    assert (type(lstm), lstm.units) == (keras.layers.LSTM, 64)
    dense, dropout, output = network.layers[-3:]
    assert (type(dense), dropout.rate) == (keras.layers.Dense, 0.5)
    assert (output.units, output.activation) == (1, keras.activations.sigmoid)


def test_its_export_has_one_fused_lstm(cnn_bilstm):
    nodes = onnx.load(cnn_bilstm / "bundle" / "model.onnx").graph.node
    assert [node.op_type for node in nodes if node.op_type in ("LSTM", "Loop", "Scan")] == ["LSTM"]


def test_its_recipe_tells_the_papers_hyperparameters_from_ours():
    source = (
        resources.files("upstander_training.recipes").joinpath("recipes.toml").read_text("utf-8")
    )
    papers, ours = source.split("[cnn-bilstm]")[1].split("\n\n")[0].split("# Ours.")
    given = ["vocabulary_size = 10_000", "max_tokens = 100", 'loss = "focal"', "epochs = 50"]
    assert all(line in papers for line in [*given, "learning_rate = 0.001", "batch_size = 32"])
    assert all(name in ours for name in ("pool_size", "dense_units", "focal_alpha", "focal_gamma"))


def test_any_hyperparameter_can_be_changed_as_people_type_it():
    changes = ["learning-rate=2e-5", "encoder=[conv, gru]", "stop_words=False", "stemmer = isri"]
    recipe = find("cnn-bilstm", *changes)
    assert (recipe.learning_rate, recipe.encoder) == (2e-5, ("conv", "gru"))
    assert (recipe.stop_words, recipe.stemmer, recipe.filters) == (False, "isri", 128)


def test_an_estimators_options_change_one_at_a_time_and_leave_with_it():
    assert find("random-forest", "options.max_depth=9").options == {
        "n_estimators": 100,
        "max_depth": 9,
    }
    assert find("random-forest", "estimator=sgd").options == {}
    assert find("random-forest", "estimator=sgd", "options.alpha=1").options == {"alpha": 1}


def test_a_change_reaches_only_the_recipes_that_have_it():
    found = Catalogue().find_all(["lstm", "svc"], {"dropout": 0.1}, epochs=2)
    assert (found["lstm"].dropout, found["lstm"].epochs, found["svc"]) == (0.1, 2, find("svc"))


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("resnet", [], "no recipe `resnet`; choose from: cnn-bilstm"),
        ("svc", ["dropout=0.1"], "no hyperparameter `dropout` in svc"),
        ("lstm", ["dropout"], "takes NAME=VALUE"),
        ("lstm", ["dropout=2"], "< 1.0 .*dropout"),
        ("lstm", ["encoder=[conv]"], "ends in an LSTM or GRU"),
        ("bert", ["resampling=smote"], "SMOTE blends TF-IDF"),
        ("lstm", ["blend_with=gru"], "not valid.*blend_with"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused(name, changes, cause):
    with pytest.raises(UpstanderError, match=cause):
        find(name, *changes)


def test_a_new_recipe_is_a_few_lines(command, tmp_path):
    own = tmp_path / "own.toml"
    own.write_text('[mine]\nbase = "word-cnn"\nencoder = ["conv", "bigru"]\n', "utf-8-sig")
    assert "words > conv > bigru > max" in command("recipes", "--recipes", own).stdout
    assert "vocabulary_size = 20000" in command("recipes", "mine", "--recipes", own).stdout


def test_the_manual_names_every_recipe_and_hyperparameter():
    manual = (Path(__file__).parents[2] / "docs" / "training.md").read_text("utf-8")
    catalogue = Catalogue()
    names = {key for name in catalogue.names() for key in (name, *catalogue.hyperparameters(name))}
    assert {name for name in names if f"`{name}`" not in manual} == set()
