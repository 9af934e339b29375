"""The Python API, as docs/python.md describes it."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

from tests.support.faulty_worker import POISON, FaultyClassifier
from tests.support.posts import ABUSIVE, CLEAN
from tests.support.processes import json_lines, upstander
from upstander import Moderator, UpstanderError, Verdict
from upstander.model.bundle import SHIPPED, Bundle
from upstander.types import MAX_BATCH_TEXTS

TEXTS = [ABUSIVE, CLEAN, "", "🌙", "今日はいい天気ですね", "Eres un imbécil", "\ud83d you idiot"]
PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")


@pytest.fixture(scope="module")
def moderator():
    return Moderator.load()


def modules_after(code):
    command = [sys.executable, "-c", f"import sys; {code}; print(*sys.modules)"]
    return set(subprocess.check_output(command, text=True).split())


def test_the_verdicts_equal_those_of_the_score_command(moderator):
    done = upstander("score", stdin="".join(json.dumps({"text": text}) + "\n" for text in TEXTS))
    printed = [msgspec.convert(result, Verdict) for result in json_lines(done.stdout)]
    assert moderator.score(TEXTS) == printed
    assert [verdict.action for verdict in printed[:2]] == ["flag", "allow"]


def test_an_iterable_longer_than_a_batch_is_scored_in_order(moderator):
    texts = (ABUSIVE if n == MAX_BATCH_TEXTS else "" for n in range(MAX_BATCH_TEXTS + 2))
    actions = [verdict.action for verdict in moderator.score(texts)]
    assert actions == ["allow"] * MAX_BATCH_TEXTS + ["flag", "allow"]
    assert moderator.score([]) == []


def test_a_text_that_the_model_fails_on_is_an_error_that_does_not_quote_it():
    faulty = Moderator(FaultyClassifier(Bundle.read(SHIPPED), "cpu"))
    with pytest.raises(UpstanderError, match="index 2") as raised:
        faulty.score([CLEAN, ABUSIVE, POISON, CLEAN])
    assert POISON not in str(raised.value)
    assert faulty.score([ABUSIVE])[0].action == "flag"


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (ABUSIVE, "list of texts"),
        ({"text": ABUSIVE}, "list of texts"),
        ([CLEAN, None], "index 1"),
        ([float("nan")], "float"),
        ([ABUSIVE.encode()], "bytes"),
    ],
)
def test_anything_but_strings_is_a_type_error(moderator, texts, cause):
    with pytest.raises(TypeError, match=cause):
        moderator.score(texts)


def test_threads_that_share_a_moderator_get_the_same_verdicts(moderator):
    batches = [[f"{text} w0rd{n}x{k}" for text in TEXTS for k in range(20)] for n in range(24)]
    shared = Moderator.load()  # Its caches are empty, so the threads fill them together.
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(shared.score, batches)) == list(map(moderator.score, batches))


def test_keywords_outrank_variables_which_outrank_the_file(tmp_path, monkeypatch):
    def action(**settings):
        return Moderator.load(config=config, **settings).score([ABUSIVE])[0].action

    config = tmp_path / "upstander.toml"
    config.write_text("flag_threshold = 1")
    assert action() == "review"
    monkeypatch.setenv("UPSTANDER_FLAG_THRESHOLD", "0.5")
    assert action() == "flag"
    assert action(flag_threshold=1, model=str(SHIPPED), device="cpu") == "review"


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"flag_treshold": 0.5}, TypeError, "flag_treshold"),
        ({"flag_threshold": 2}, UpstanderError, "flag_threshold"),
        ({"model": Path(__file__).parent}, UpstanderError, "not a bundle"),
    ],
)
def test_a_wrong_setting_is_named(settings, error, cause):
    with pytest.raises(error, match=cause):
        Moderator.load(**settings)


def test_importing_the_package_loads_nothing_heavy():
    assert not {"faust", "onnxruntime", "prometheus_client"} & modules_after("import upstander")


def test_scoring_loads_nothing_of_the_worker():
    loaded = modules_after("import upstander; upstander.Moderator.load().score(['hello'])")
    assert not {"faust", "aiokafka", "redis", "prometheus_client"} & loaded


def test_the_manual_s_example_prints_what_the_manual_says(capsys):
    code, printed = re.findall(r"```(?:python|text)\n(.*?)```", PAGE, re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out == printed


def test_the_manual_describes_every_field_of_a_verdict():
    assert all(f"| `{field}` |" in PAGE for field in Verdict.__struct_fields__)
