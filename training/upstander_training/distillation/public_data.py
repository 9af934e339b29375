"""Reads the public sets. docs/model.md gives the folder's layout, and the card credits them."""

import json
import re
from pathlib import Path

from upstander_training.distillation.files import read_table
from upstander_training.distillation.training_example import (
    Bounds,
    Kind,
    TrainingExample,
    TrainingExamples,
)

_ABUSIVE: Bounds = (0.8, 0.99)
_TOXIC: Bounds = (0.45, 0.98)
_HARMLESS: Bounds = (0.0, 0.3)
_NOT_OF_ONE_KIND: Bounds = (0.0, 0.7)

_HOSTILE_EMOTIONS = {"2", "3", "10", "11"}  # Anger, annoyance, disapproval, disgust.
_TEMPLATE_STRIDE = 19  # The templates are near copies of each other, and would swamp the rest.
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")


def jigsaw(root: Path) -> TrainingExamples:
    named = read_table(root, "open/jigsaw_sample_ak/*.csv.gz")
    bare = read_table(root, "open/jigsaw_sample_robtest/*.csv.gz", names=("text", "toxic"))
    for row in (*named, *bare):
        yield TrainingExample(row["text"], _TOXIC if row["toxic"] == "1" else _HARMLESS)


def jigsaw_kinds(root: Path) -> TrainingExamples:
    for row in read_table(
        root, "open/jigsaw_sample_1k/*.csv", "open/jigsaw_sample_detoxbot/*.csv.gz"
    ):
        is_aimed = "1" in (row["threat"], row["identity_hate"], row["insult"])
        otherwise = (0.2, 0.7) if row["toxic"] == "1" else _HARMLESS
        yield TrainingExample(row["comment_text"], _ABUSIVE if is_aimed else otherwise)


def wiki_context(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/wiki_context_toxicity/*.csv.gz"):
        yield TrainingExample(row["text"], _TOXIC if row["label"] == "1" else _HARMLESS)


def toxic_spans(root: Path) -> TrainingExamples:
    """Yields sentences, labelled by the spans. Whole comments are all toxic, and would teach
    topics."""
    for row in read_table(root, "open/civil_toxic_spans/tsd_*"):
        marked = set(json.loads(row["spans"]))
        for sentence in _SENTENCE.finditer(row["text"]):
            start, end = sentence.span()
            evidence = tuple(at - start for at in range(start, end) if at in marked)
            if evidence:
                yield TrainingExample(sentence[0], (0.3, 0.98), evidence=evidence)
            else:
                yield TrainingExample(sentence[0], (0.01, 0.8))


def cad(root: Path) -> TrainingExamples:
    return _cad(root, "open/cad/*train.tsv*")


def cad_dev(root: Path) -> TrainingExamples:
    return _cad(root, "open/cad/*dev.tsv*")


def _cad(root: Path, pattern: str) -> TrainingExamples:
    for row in read_table(root, pattern):
        kind: Kind | None = "identity_attack" if "Identity" in row["labels"] else None
        yield TrainingExample(
            row["text"], (0.7, 0.98) if "Abuse" in row["labels"] else _HARMLESS, kind
        )


def davidson(root: Path) -> TrainingExamples:
    """Class 1 gets wide bounds: it includes friendly swearing, and is biased against one
    dialect."""
    bounds = {"0": _ABUSIVE, "1": (0.05, 0.55), "2": _HARMLESS}
    for row in read_table(root, "open/davidson/*.csv.gz"):
        yield TrainingExample(row["tweet"], bounds[row["class"]])


def convabuse(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/convabuse/*.csv"):
        votes = ["is_abuse.-" in name for name in row if "is_abuse" in name and row[name] == "1"]
        yield TrainingExample(row["user"], _ABUSIVE if 2 * sum(votes) > len(votes) else _HARMLESS)


def measuring_hate_speech(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/measuring_hate_speech/*.csv*"):
        yield _hate(row["text"], row["label"] == "1", _NOT_OF_ONE_KIND)


def dynahate(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/dynahate/*.csv.gz"):
        yield _hate(row["text"], row["label"] == "1", (0.01, 0.25))


def edos(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/edos/*.csv.gz"):
        yield _hate(row["text"], row["label_sexist"] == "sexist", _NOT_OF_ONE_KIND)


def hatemoji(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/hatemoji_build/*.csv"):
        yield _hate(row["text"], row["label_gold"] == "1", _HARMLESS)


def identity_templates(root: Path) -> TrainingExamples:
    for row in list(read_table(root, "open/identity_templates/*.csv.gz"))[::_TEMPLATE_STRIDE]:
        yield _hate(row["phrase"], row["toxicity"] == "toxic", (0.0, 0.01))


def goemotions(root: Path) -> TrainingExamples:
    """This set has no abuse label, but a comment with no hostile emotion is seldom abusive."""
    for row in read_table(root, "open/goemotions/*.tsv*", names=("text", "emotions", "id")):
        is_calm = _HOSTILE_EMOTIONS.isdisjoint(row["emotions"].split(","))
        yield TrainingExample(row["text"], (0.0, 0.45) if is_calm else (0.01, 0.9))


def _hate(text: str, is_hateful: bool, otherwise: Bounds) -> TrainingExample:
    return (
        TrainingExample(text, (0.75, 0.99), "identity_attack")
        if is_hateful
        else TrainingExample(text, otherwise)
    )
