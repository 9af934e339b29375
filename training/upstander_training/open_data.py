"""Gathers the public sets that the shipped model learns from, as JSON Lines on stdout.

Usage: python -m upstander_training.open_data FOLDER > corpus.jsonl
docs/model.md credits the sets and gives the folder's layout.
"""

import csv
import html
import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from xopen import xopen

Labelled = Iterator[tuple[str, bool]]

_HOSTILE_EMOTIONS = {"2", "3", "10", "11"}  # Anger, annoyance, disapproval, disgust.
_TEMPLATE_STRIDE = 19  # The templates are near copies of each other, and would swamp the rest.
_SENTENCE = re.compile(r"[^.!?\n]+")


def jigsaw(root: Path) -> Labelled:
    for row in _rows(root, "jigsaw_sample_1k/*.csv", "jigsaw_sample_detoxbot/*.csv.gz"):
        aimed = "1" in (row["insult"], row["threat"], row["identity_hate"])
        if aimed or row["toxic"] == "0":
            yield row["comment_text"], aimed
    for row in _rows(root, "jigsaw_sample_ak/*.csv.gz"):
        yield row["text"], row["toxic"] == "1"
    for row in _rows(root, "jigsaw_sample_robtest/*.csv.gz", names=("text", "toxic")):
        yield row["text"], row["toxic"] == "1"


def wiki_context(root: Path) -> Labelled:
    for row in _rows(root, "wiki_context_toxicity/*.csv.gz"):
        yield row["text"], row["label"] == "1"


def toxic_spans(root: Path) -> Labelled:
    """Sentences, labelled by the spans. Whole comments, all toxic, would teach their topic."""
    for row in _rows(root, "civil_toxic_spans/tsd_*"):
        if marked := set(json.loads(row["spans"])):
            for sentence in _SENTENCE.finditer(row["text"]):
                yield sentence[0], not marked.isdisjoint(range(*sentence.span()))


def cad(root: Path) -> Labelled:
    for row in _rows(root, "cad/*.tsv*"):
        yield row["text"], "Abuse" in row["labels"]


def davidson(root: Path) -> Labelled:
    """Leaves out class 1, which takes in friendly swearing and over-marks one dialect."""
    for row in _rows(root, "davidson/*.csv.gz"):
        if row["class"] != "1":
            yield row["tweet"], row["class"] == "0"


def convabuse(root: Path) -> Labelled:
    for row in _rows(root, "convabuse/*.csv"):
        votes = ["is_abuse.-" in name for name in row if "is_abuse" in name and row[name] == "1"]
        yield row["user"], 2 * sum(votes) > len(votes)


def identity_templates(root: Path) -> Labelled:
    for row in list(_rows(root, "identity_templates/*.csv.gz"))[::_TEMPLATE_STRIDE]:
        yield row["phrase"], row["toxicity"] == "toxic"


def goemotions(root: Path) -> Labelled:
    """It has no abuse label, so comments with no hostile emotion stand for everyday talk."""
    for row in _rows(root, "goemotions/*.tsv*", names=("text", "emotions", "id")):
        if _HOSTILE_EMOTIONS.isdisjoint(row["emotions"].split(",")):
            yield row["text"], False


SETS = (jigsaw, wiki_context, toxic_spans, cad, davidson, convabuse, identity_templates, goemotions)


def _rows(
    root: Path, *patterns: str, names: Sequence[str] | None = None
) -> Iterator[dict[str, str]]:
    for pattern in patterns:
        paths = sorted(root.glob(pattern))
        if not paths:
            sys.exit(f"nothing in {root} matches {pattern}")
        for path in paths:
            with xopen(path, encoding="utf-8", newline="") as file:
                yield from csv.DictReader(
                    file, names, delimiter="\t" if ".tsv" in path.name else ","
                )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for read_set in SETS:
        for text, abusive in read_set(Path(sys.argv[1])):
            print(json.dumps({"text": html.unescape(text), "label": int(abusive)}))
