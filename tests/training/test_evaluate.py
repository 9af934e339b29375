import base64
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from sklearn import metrics

from tests.training import corpus
from upstander.errors import UpstanderError

HOSTILE = '<script>alert("idiot loser")</script> \x1b[2J pathetic'


@pytest.fixture(scope="module")
def three_classes(build, classes_file):
    return build("logistic-regression", classes_file, "--abusive", "insult,threat") / "bundle"


@pytest.fixture
def evaluate(command, tmp_path):
    def evaluate(rows, *options):
        return command("evaluate", corpus.write_csv(tmp_path / "posts.csv", rows), *options)

    return evaluate


def test_the_figures_are_those_of_the_verdicts_that_score_gives(command, binary_file):
    verdicts = list(map(json.loads, command("score", binary_file).stdout.splitlines()))
    truth = [label == "1" for _, label in corpus.make_rows()]
    finished = command("evaluate", binary_file)
    results = finished.json()
    auc = metrics.roc_auc_score(truth, [verdict["score"] for verdict in verdicts])
    assert results["scores"]["roc_auc"]["value"] == round(auc, 4)
    for name, actions in {"flag": ["flag"], "review": ["flag", "review"]}.items():
        taken = [verdict["action"] in actions for verdict in verdicts]
        assert results[name]["confusion"] == metrics.confusion_matrix(truth, taken).tolist()
        assert results[name]["mcc"]["value"] == round(metrics.matthews_corrcoef(truth, taken), 4)
    assert f"ROC AUC {auc:.3f} (" in " ".join(finished.stderr.split())


def test_intervals_hold_their_figure_and_narrow_with_more_texts(evaluate):
    rows = [("you idiot", "1")] * 8 + [("thanks", "0")] * 8 + [("thanks", "1")] * 4
    few, many = (evaluate(rows * times).json()["review"]["accuracy"] for times in (1, 100))
    assert few["low"] < many["low"] < many["value"] == 0.8 < many["high"] < few["high"]


def test_unreadable_texts_count_as_allowed(evaluate):
    results = evaluate([("you idiot", "1"), ("thanks", "0"), ("今日はいい天気ですね", "1")]).json()
    assert (results["unreadable"], results["review"]["confusion"]) == (1, [[1, 0], [1, 1]])


def test_a_file_with_the_models_classes_is_measured_class_by_class(evaluate, three_classes):
    rows = [("lovely", "CLEAN"), ("idiot", "insult"), ("punch", "threat"), ("idiot", "threat")]
    results = evaluate(rows, "--model", three_classes).json()
    by_label = results["likeliest_label"]
    assert by_label["confusion"] == [[1, 0, 0], [0, 1, 0], [0, 1, 1]]
    assert by_label["classes"]["threat"]["recall"]["value"] == 0.5
    averages = {kind: each["f1"]["value"] for kind, each in by_label["averages"].items()}
    assert averages == {"micro": 0.75, "macro": 0.7778, "weighted": 0.75}
    assert results["abusive"] == 3


def test_a_file_with_other_labels_is_measured_on_abuse_alone(evaluate, three_classes):
    rows = [("lovely", "fine"), ("idiot", "rude"), ("punch", "violent")]
    with pytest.raises(UpstanderError, match="--abusive"):
        evaluate(rows, "--model", three_classes)
    results = evaluate(rows, "--model", three_classes, "--abusive", "rude,violent").json()
    assert results["scores"]["roc_auc"]["value"] == 1
    assert "likeliest_label" not in results


def test_a_model_that_learned_0_as_abuse_is_measured_that_way(evaluate, build, tmp_path):
    rows = corpus.make_rows({"clean": "1", "insult": "0"})
    folder = build("sgd", corpus.write_csv(tmp_path / "reversed.csv", rows), "--abusive", 0)
    assert evaluate(rows, "--model", folder / "bundle").json()["scores"]["roc_auc"]["value"] == 1


def test_the_report_is_one_file_with_plots_and_the_worst_errors_as_text(evaluate, tmp_path):
    rows = [*corpus.make_rows(each=5), (HOSTILE, "0"), ("have a nice day", "1")]
    finished = evaluate(rows, "--report", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    plots = re.findall(r'alt="(.+?) plot" src="data:image/svg\+xml;base64,(.+?)"', page)
    assert [name for name, _ in plots] == [
        "ROC",
        "Precision and recall",
        "Calibration",
        "Confusion",
    ]
    assert all(
        ElementTree.fromstring(base64.b64decode(svg)).tag.endswith("svg") for _, svg in plots
    )
    false_alarms, misses = page.split("Harmless texts with")[1].split("Abusive texts with")
    assert "<td>12</td>" in false_alarms
    assert "&lt;script&gt;" in false_alarms
    assert "have a nice day" in misses
    assert not re.search("<script|https?:", page)
    assert "alert" not in finished.stdout + finished.stderr


def test_without_the_train_extra_only_the_report_is_refused(binary_file, tmp_path):
    absent = "dict.fromkeys(['sklearn', 'tensorflow', 'keras', 'matplotlib', 'jinja2', 'onnx'])"
    code = f"import sys; sys.modules |= {absent}; from upstander.__main__ import main; main()"
    evaluate = [sys.executable, "-c", code, "evaluate", binary_file]
    assert json.loads(subprocess.check_output(evaluate))["texts"] == 200
    done = subprocess.run([*evaluate, "--report", tmp_path / "r"], capture_output=True, text=True)
    assert "needs the 'train' extra" in done.stderr
