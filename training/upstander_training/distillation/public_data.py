"""Reads the public sets that are stored as they were published, each in a format of its own."""

import json
from pathlib import Path

from upstander_training.distillation.files import read_table
from upstander_training.distillation.training_example import (
    ABUSIVE,
    CLEAN,
    NOT_OF_ONE_KIND,
    TOXIC,
    UNLABELLED,
    Bounds,
    Kind,
    TrainingExample,
    TrainingExamples,
)

_HOSTILE_EMOTIONS = {"2", "3", "10", "11"}  # Anger, annoyance, disapproval, disgust.
_TEMPLATE_STRIDE = 19  # The templates are near copies of each other, and would swamp the rest.


def jigsaw(root: Path) -> TrainingExamples:
    named = read_table(root, "open/jigsaw_sample_ak/*.csv.gz")
    bare = read_table(root, "open/jigsaw_sample_robtest/*.csv.gz", names=("text", "toxic"))
    for row in (*named, *bare):
        yield TrainingExample(row["text"], TOXIC if row["toxic"] == "1" else CLEAN)
    for row in read_table(
        root, "open/jigsaw_sample_1k/*.csv", "open/jigsaw_sample_detoxbot/*.csv.gz"
    ):
        is_aimed = "1" in (row["threat"], row["identity_hate"], row["insult"])
        otherwise = TOXIC if row["toxic"] == "1" else CLEAN
        yield TrainingExample(row["comment_text"], ABUSIVE if is_aimed else otherwise)


def wiki_context(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/wiki_context_toxicity/*.csv.gz"):
        yield TrainingExample(row["text"], TOXIC if row["label"] == "1" else CLEAN)


def toxic_spans(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/civil_toxic_spans/tsd_*"):
        yield TrainingExample(row["text"], TOXIC, evidence=tuple(json.loads(row["spans"])))


def cad(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/cad/*.tsv*"):
        kind: Kind | None = "identity_attack" if "Identity" in row["labels"] else None
        yield TrainingExample(row["text"], ABUSIVE if "Abuse" in row["labels"] else CLEAN, kind)


def davidson(root: Path) -> TrainingExamples:
    """Class 1 gets wide bounds: it includes friendly swearing, and is biased against one
    dialect."""
    bounds = {"0": ABUSIVE, "1": (0.05, 0.55), "2": CLEAN}
    for row in read_table(root, "open/davidson/*.csv.gz"):
        yield TrainingExample(row["tweet"], bounds[row["class"]])


def convabuse(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/convabuse/*.csv"):
        votes = ["is_abuse.-" in name for name in row if "is_abuse" in name and row[name] == "1"]
        yield TrainingExample(row["user"], ABUSIVE if 2 * sum(votes) > len(votes) else CLEAN)


def measuring_hate_speech(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/measuring_hate_speech/*.csv*"):
        yield _hate(row["text"], row["label"] == "1", NOT_OF_ONE_KIND)


def dynahate(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/dynahate/*.csv.gz"):
        yield _hate(row["text"], row["label"] == "1", CLEAN)


def edos(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/edos/*.csv.gz"):
        yield _hate(row["text"], row["label_sexist"] == "sexist", NOT_OF_ONE_KIND)


def hatemoji(root: Path) -> TrainingExamples:
    for row in read_table(root, "open/hatemoji_build/*.csv"):
        yield _hate(row["text"], row["label_gold"] == "1", CLEAN)


def identity_templates(root: Path) -> TrainingExamples:
    for row in list(read_table(root, "open/identity_templates/*.csv.gz"))[::_TEMPLATE_STRIDE]:
        yield _hate(row["phrase"], row["toxicity"] == "toxic", (0.0, 0.01))


def goemotions(root: Path) -> TrainingExamples:
    """This set has no abuse label, but a comment with no hostile emotion is seldom abusive."""
    for row in read_table(root, "open/goemotions/*.tsv*", names=("text", "emotions", "id")):
        is_calm = _HOSTILE_EMOTIONS.isdisjoint(row["emotions"].split(","))
        yield TrainingExample(row["text"], (0.0, 0.45) if is_calm else UNLABELLED)


def _hate(text: str, is_hateful: bool, otherwise: Bounds) -> TrainingExample:
    return (
        TrainingExample(text, ABUSIVE, "identity_attack")
        if is_hateful
        else TrainingExample(text, otherwise)
    )


READERS = (
    *(jigsaw, wiki_context, toxic_spans, cad, davidson, convabuse, measuring_hate_speech),
    *(dynahate, edos, hatemoji, identity_templates, goemotions),
)
"""A bundle's provenance counts its texts under these functions' names."""
