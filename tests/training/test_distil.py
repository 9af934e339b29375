"""The shipped model's build, on made-up stand-ins for the public sets and a tiny teacher."""

import csv
import json

from xopen import xopen

from tests.support.posts import ABUSIVE, CLEAN
from tests.support.processes import json_lines, upstander
from tests.training import corpus
from upstander_training.distillation import synthetic_data
from upstander_training.distillation.corpus import load_corpus
from upstander_training.distillation.measurements import ENGLISH, SPANISH

TABLES = {
    "jigsaw_sample_ak/a.csv.gz": "text toxic",
    "jigsaw_sample_robtest/a.csv.gz": "text toxic",
    "jigsaw_sample_1k/a.csv": "comment_text toxic insult threat identity_hate",
    "jigsaw_sample_detoxbot/a.csv.gz": "comment_text toxic insult threat identity_hate",
    "wiki_context_toxicity/a.csv.gz": "text label",
    "civil_toxic_spans/tsd_a.csv": "text spans",
    "cad/train.tsv": "text labels",
    "cad/dev.tsv": "text labels",
    "davidson/a.csv.gz": "tweet class",
    "convabuse/a.csv": "user is_abuse.-1",
    "measuring_hate_speech/a.csv": "text label",
    "dynahate/a.csv.gz": "text label",
    "edos/a.csv.gz": "text label_sexist",
    "hatemoji_build/a.csv": "text label_gold",
    "identity_templates/a.csv.gz": "phrase toxicity",
    "goemotions/a.tsv": "text emotions id",
}
CELLS = {"spans": ("[]", "[0, 1]"), "labels": ("Neutral", "PersonDirectedAbuse")}
LINES = [
    "teacher/toxic-bert",
    *(
        f"everyday/{use}-{language}"
        for use in ("unlabelled", "measure")
        for language in ("en", "es")
    ),
    *(f"yardstick/{name}" for name in ENGLISH + SPANISH),
]


def create(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return xopen(path, "wt", encoding="utf-8")


def as_json(text, label):
    scores = dict.fromkeys(["toxic", "insult", "threat", "identity_hate", "detoxify"], int(label))
    probe = {"kind": "made up", "expect": "flag" if int(label) else "pass"}
    return json.dumps({"id": text, "text": text, "label": int(label)} | scores | probe) + "\n"


def write_data(root):
    for seed, (name, header) in enumerate(TABLES.items()):
        with create(root / "open" / name) as file:
            table = csv.writer(file, delimiter="\t" if "tsv" in name else ",")
            table.writerow(columns := header.split())
            for text, label in corpus.make_rows(each=20, seed=seed):
                table.writerow([text, *(CELLS.get(c, "01")[int(label)] for c in columns[1:])])
    for seed, name in enumerate(
        [*(f"{each}.jsonl.gz" for each in LINES), "yardstick/probes.jsonl"]
    ):
        with create(root / name) as file:
            file.writelines(as_json(*row) for row in corpus.make_rows(each=40, seed=100 + seed))
    with create(root / "papers/glove/glove.6B.100d.top100k.txt.xz") as file:
        file.writelines(f"{word} {len(word)} 0.5\n" for word in corpus.WORDS)
    return root


def test_it_builds_a_bundle_that_has_learned_and_its_card(command, tiny_bert, tmp_path):
    options = ("--work", tmp_path / "work", "--teacher", tiny_bert, "--epochs", 1)
    command("distil", write_data(tmp_path / "data"), "--out", tmp_path / "bundle", *options)
    done = command("score", "--model", tmp_path / "bundle", "--text", CLEAN, "--text", ABUSIVE)
    clean, abusive = json_lines(done.stdout)
    assert clean["score"] < 0.5 < abusive["score"]
    assert "| **Mean** | 400 |" in (tmp_path / "bundle" / "CARD.md").read_text()
    again = upstander("export", tmp_path / "work", "--out", tmp_path / "again", status=1)
    assert "is from `upstander distil`" in again.stderr


def test_nothing_that_is_held_out_is_trained_on(tmp_path):
    training, held_out = load_corpus(write_data(tmp_path))
    texts = {example.text for example in training}
    assert {example.source for example in held_out} >= {"convabuse", "held_out_es", "everyday_en"}
    assert texts.isdisjoint(example.text for example in held_out)
    assert texts.isdisjoint(example.text for example in synthetic_data.held_out_en(tmp_path))
