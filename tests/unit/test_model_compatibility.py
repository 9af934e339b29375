"""Bundles and runs from release 0.1.0 still load. The shipped bundle was written by it."""

import msgspec
import pytest

from upstander.model.bundle import CARD, SHIPPED, Bundle
from upstander.model.classifier import Classifier
from upstander_training.run import Run

RELEASED_SCORES = {
    "Good morning!": 0.00525,
    "you are a u5ele55 id**t": 0.93415,
    "Eres un inútil": 0.94449,
}


def test_a_released_bundle_keeps_its_identity_and_its_scores():
    bundle = Bundle.read(SHIPPED)
    scores = Classifier(bundle, "cpu").predict(list(RELEASED_SCORES)).probabilities.sum(axis=1)
    assert bundle.identity() == "default@826d0bb"
    assert scores == pytest.approx(list(RELEASED_SCORES.values()), abs=2e-5)


def test_a_released_bundle_is_written_back_byte_for_byte(tmp_path):
    Bundle.read(SHIPPED).write(tmp_path)
    written = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert written.keys() == {path.name for path in SHIPPED.iterdir()} - {CARD}
    assert all(content == (SHIPPED / name).read_bytes() for name, content in written.items())


def test_a_released_run_keeps_its_prefilter():
    description = msgspec.json.decode((SHIPPED / "manifest.json").read_bytes())["model"]
    stored = {
        "description": description,
        "lexicon": {},
        "has_partner": False,
        "screen": "d2VpZ2h0cw==",
    }
    run = msgspec.convert(stored, Run)
    assert run.prefilter_weights == b"weights"
    assert run.description == Bundle.read(SHIPPED).description
