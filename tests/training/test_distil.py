"""The shipped model's build, on made-up stand-ins for the public sets and a tiny teacher."""

import csv
import json

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from xopen import xopen

from tests.support.posts import ABUSIVE, CLEAN
from tests.support.processes import json_lines, upstander
from tests.training import corpus, tiny_encoders
from upstander_training.distillation import policy
from upstander_training.distillation.corpus import load_corpus
from upstander_training.distillation.label_targets import label_targets
from upstander_training.distillation.measurements import ENGLISH, SPANISH
from upstander_training.distillation.plan import Plan
from upstander_training.distillation.sampling import sample
from upstander_training.distillation.soft_targets import soft_targets
from upstander_training.distillation.teachers import fine_tuning, toxic_bert
from upstander_training.distillation.teachers.cache import cached
from upstander_training.distillation.teachers.encoder import TextEncoder
from upstander_training.distillation.teachers.ensemble import Ensemble, blend
from upstander_training.distillation.teachers.network import TeacherNetwork
from upstander_training.distillation.training_example import ABUSIVE as ABUSE
from upstander_training.distillation.training_example import UNLABELLED, TrainingExample
from upstander_training.neural import pretrained
from upstander_training.neural.steps import ids_input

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
    "open/by_language/pt/told_br",
    "everyday/genres/chat",
    "validation/chat_en",
    "validation/chat_es",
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


def write_lines(path, *rows):
    with create(path) as file:
        file.writelines(json.dumps({"label": None} | row) + "\n" for row in rows)


@pytest.fixture(scope="module")
def tiny_toxic_bert(tmp_path_factory):
    """A classifier with toxic-bert's labels, which gives 0.5 for each."""
    folder = tmp_path_factory.mktemp("encoders") / "tiny-toxic-bert"
    weights = tiny_encoders.write_classifier(folder, toxic_bert.LABELS) / "model.safetensors"
    head = {"classifier.weight": np.zeros((4, tiny_encoders.WIDTH)), "classifier.bias": np.zeros(4)}
    save_file(load_file(weights) | head, weights)
    return folder


def test_it_builds_a_bundle_in_stages_that_resume(command, tiny_bert, tiny_toxic_bert, tmp_path):
    arguments = (
        *("distil", write_data(tmp_path / "data"), "--out", tmp_path / "bundle"),
        *("--work", tmp_path / "work", "--toxic-bert", tiny_toxic_bert, "--epochs", 1),
        *("--teacher", tiny_bert, "--english-teacher", tiny_bert),
        *("--teacher-texts", 64, "--english-texts", 64, "--scored-texts", 64),
    )
    first = command(*arguments, "--stop-after", "teachers")
    assert "Fine-tuning" in first.stderr
    assert "chat_es" in first.stdout
    assert not (tmp_path / "bundle").exists()

    assert "Fine-tuning" not in command(*arguments).stderr
    done = command("score", "--model", tmp_path / "bundle", "--text", CLEAN, "--text", ABUSIVE)
    clean, abusive = json_lines(done.stdout)
    assert clean["score"] < 0.5 < abusive["score"]
    card = (tmp_path / "bundle" / "CARD.md").read_text()
    assert "| **Mean** | 400 |" in card
    assert "| ToLD-Br | 80 | Leite et al. 2020 |" in card
    again = upstander("export", tmp_path / "work", "--out", tmp_path / "again", status=1)
    assert "is from `upstander distil`" in again.stderr


def test_the_policy_overrules_a_source_and_measured_posts_are_never_trained_on(
    tmp_path, monkeypatch
):
    def text_with_digest(text, first_digits):
        return next(t for n in range(99) if policy.digest(t := text + "!" * n)[0] in first_digits)

    held_back = text_with_digest("Nobody here has ever liked you. Go", "01")
    relabelled = text_with_digest("That was a fine zebra", "23456789")
    codes = {held_back: "3i", relabelled: "1p", "A skipped zebra": "x"}
    monkeypatch.setattr(policy, "read_codes", lambda: {policy.digest(t): codes[t] for t in codes})
    data = write_data(tmp_path)
    write_lines(data / "validation/more_en.jsonl.gz", {"text": "A measured zebra", "label": 0})
    write_lines(
        data / "open/by_language/en/more.jsonl.gz",
        *({"text": text, "label": 1} for text in ("that was a FINE zebra", *codes)),
        {"text": "@sam a measured zebra...", "label": 0},
        {"text": "nobody here has ever liked you", "label": 1},
        {"text": "An ordinary zebra", "label": 0},
    )
    write_lines(data / "open/by_language/de/more.jsonl.gz", {"text": "Geh weg", "en": held_back})

    found = load_corpus(data)
    trained = {each.text: each for each in found.training if each.source.endswith("_more")}
    assert trained.keys() == {relabelled, "An ordinary zebra"}
    assert not trained[relabelled].is_abusive()
    assert [each.text for each in found.held_back] == [held_back]
    assert found.everyday
    assert {each.text for each in found.training}.isdisjoint(each.text for each in found.everyday)


def test_a_code_gives_kinds_only_for_abuse_and_signals_always():
    examples = [policy.relabel(TrainingExample("a", ABUSE), code) for code in ("4tp", "0m")]
    threat, disclosure = (
        dict(zip(policy.OUTPUTS, row, strict=True)) for row in label_targets(examples, {})
    )
    assert disclosure["abuse"] < 0.05 < 0.95 < threat["abuse"]
    assert [threat[name] for name in ("threat", "insult", "profanity", "self_harm")] == [1, 0, 1, 0]
    assert disclosure["self_harm"] == 1
    assert np.isnan(disclosure["threat"])


def test_a_sample_has_the_policys_labels_first_and_few_synthetic_examples():
    examples = [
        TrainingExample(f"{source} {n}", ABUSE, source=source, code=code)
        for source, code, count in [("own_en", "", 900), ("cad", "", 300), ("chat", "3i", 20)]
        for n in range(count)
    ]
    small, large = sample(examples, 100), sample(examples, 200)
    assert [each.source for each in small[:20]] == ["chat"] * 20
    assert [each.source for each in small].count("own_en") == 6
    assert set(small) < set(large)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_the_quick_transformer_agrees_with_keras_hubs(family, tiny_bert, tmp_path):
    import keras

    name = str(
        tiny_bert if family == "bert" else tiny_encoders.write_roberta(tmp_path / "r", False)
    )
    encoder = TextEncoder(name, "first", trained_share=0)
    texts = ["you are a pathetic loser again", "thanks"]
    ids = ids_input()
    reference = keras.Model(ids, pretrained.features(pretrained.load(name), ids)[:, 0])
    expected = reference(encoder.tokenize(texts).pad())
    np.testing.assert_allclose(encoder.embed(texts), expected, atol=0.02)


def test_fine_tuning_that_was_stopped_ends_with_the_same_weights(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr(fine_tuning, "_CHECKPOINT_STEPS", 2)
    rows = corpus.make_rows(each=64)
    targets = np.float32([[int(label)] * len(policy.OUTPUTS) for _, label in rows])

    def train(folder, say):
        network = TeacherNetwork(str(tiny_bert))
        fine_tuning.fine_tune(network, [text for text, _ in rows], targets, tmp_path / folder, say)
        return network.encoder.embed(["idiot"])

    def interrupt(_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        train("stopped", interrupt)
    said = []
    resumed = train("stopped", said.append)
    assert [line.partition(":")[0] for line in said] == ["Step 4 of 4"]
    np.testing.assert_allclose(resumed, train("whole", print), atol=1e-5)
    assert not np.allclose(resumed, TeacherNetwork(str(tiny_bert)).encoder.embed(["idiot"]))


def test_a_cache_computes_each_text_once(tmp_path):
    asked = []

    def lengths(texts):
        asked.extend(texts)
        return np.float32(list(map(len, texts)))

    cached(tmp_path, ["a", "bb", "a"], lengths, print)
    assert cached(tmp_path, ["ccc", "a"], lengths, print).tolist() == [3, 1]
    assert asked == ["a", "bb", "ccc"]


def test_soft_targets_are_the_blend_within_a_labels_bounds(tiny_bert, tiny_toxic_bert, tmp_path):
    encoder = (str(tiny_bert), 1)
    plan = Plan(write_data(tmp_path), tmp_path, *encoder, *encoder, str(tiny_toxic_bert), None, 1)
    unlabelled = TrainingExample("olá", UNLABELLED, language="pt")
    translated = TrainingExample("obrigado", UNLABELLED, language="pt", translation="thanks")
    harmless = policy.relabel(TrainingExample("you loser", ABUSE), "0m")
    examples = [unlabelled, translated, harmless]
    teachers = Ensemble(plan, print)
    teachers.fit([TrainingExample("you idiot", ABUSE)])
    logits = teachers.logits(examples)
    assert np.isnan(logits["English"][:, 0]).tolist() == [True, False, False]

    targets = dict(zip(*soft_targets(examples, teachers, None), strict=True))
    np.testing.assert_allclose(targets[translated], blend(logits)[1])
    assert targets[harmless][0] == pytest.approx(harmless.bounds[1])
    assert targets[harmless][policy.OUTPUTS.index("self_harm")] == 1
    scored, kept = soft_targets(examples, teachers, 1).examples
    assert scored in (unlabelled, translated)
    assert kept == harmless
