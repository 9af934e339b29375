import json
from typing import NamedTuple

import nltk.data
import pytest
from typer.testing import CliRunner

from tests.training import corpus, tiny_encoders
from upstander.cli.main import app


class Finished(NamedTuple):
    stdout: str
    stderr: str

    def json(self):
        return json.loads(self.stdout)

    def scores(self):
        return [json.loads(line)["score"] for line in self.stdout.splitlines()]


@pytest.fixture(scope="session")
def command():
    """Runs `upstander` in this process, which imports TensorFlow once. Its errors are raised."""

    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return Finished(result.stdout, result.stderr)

    return run


@pytest.fixture(scope="session", autouse=True)
def own_stop_words(tmp_path_factory):
    """Puts short lists ahead of any NLTK data that is installed."""
    root = tmp_path_factory.mktemp("nltk_data")
    folder = root / "corpora" / "stopwords"
    folder.mkdir(parents=True)
    (folder / "english").write_text("the\na\nand\nso\n")
    (folder / "spanish").write_text("el\nla\ny\n")
    nltk.data.path.insert(0, str(root))
    yield
    nltk.data.path.remove(str(root))


@pytest.fixture(scope="session")
def binary_file(tmp_path_factory):
    return corpus.write_csv(tmp_path_factory.mktemp("data") / "binary.csv", corpus.make_rows())


@pytest.fixture(scope="session")
def classes_file(tmp_path_factory):
    rows = corpus.make_rows(corpus.THREE_CLASSES)
    return corpus.write_csv(tmp_path_factory.mktemp("data") / "classes.csv", rows)


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return tiny_encoders.write_bert(tmp_path_factory.mktemp("encoders") / "tiny-bert")


@pytest.fixture(scope="session")
def build(command, tmp_path_factory):
    """Trains and exports. Gives a folder that holds `run` and `bundle`."""

    def build(recipe, data, *options):
        folder = tmp_path_factory.mktemp(recipe)
        command("train", recipe, "--data", data, "--out", folder / "run", *options)
        command("export", folder / "run", "--out", folder / "bundle")
        return folder

    return build
