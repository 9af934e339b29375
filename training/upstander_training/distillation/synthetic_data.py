"""Reads the project's synthetic examples and its labels for tweets. A language model wrote them."""

import re
from pathlib import Path

from upstander_training.distillation.files import read_json_lines
from upstander_training.distillation.training_example import (
    Bounds,
    Kind,
    TrainingExample,
    TrainingExamples,
)

EXAMPLES = Path(__file__).parent / "examples"
LANGUAGES = ("en", "es")

_PROFANE = re.compile("insult|swear|slur|obscene")
_HELD_OUT = "held_out.tsv"
_ABUSIVE: Bounds = (0.98, 0.997)
_THIRD_PARTY_ABUSE: Bounds = (0.6, 0.9)  # The tweets' abuse is mostly of public figures.
_UNLABELLED: Bounds = (0.0, 0.09)
_LABELS: dict[str, tuple[Bounds, Kind | None]] = {
    "insult": (_ABUSIVE, "insult"),
    "threat": (_ABUSIVE, "threat"),
    "identity": (_ABUSIVE, "identity_attack"),
    "unsure": ((0.2, 0.5), None),
    "rude": ((0.08, 0.12), None),
    "clean": ((0.0, 0.04), None),
}


def english(_: Path) -> TrainingExamples:
    return _topics("en")


def spanish(_: Path) -> TrainingExamples:
    return _topics("es")


def other_languages(_: Path) -> TrainingExamples:
    return _topics("other")


def held_out_en(_: Path) -> TrainingExamples:
    return _read(EXAMPLES / "en" / _HELD_OUT)


def held_out_es(_: Path) -> TrainingExamples:
    return _read(EXAMPLES / "es" / _HELD_OUT)


def everyday_en(root: Path) -> TrainingExamples:
    return _everyday(root, "en")


def everyday_es(root: Path) -> TrainingExamples:
    return _everyday(root, "es")


def language_of(example: TrainingExample) -> str:
    return "es" if example.source.endswith("_es") else "en"


def is_synthetic(example: TrainingExample) -> bool:
    return example.source in ("own_en", "own_es")


def is_foreign(example: TrainingExample) -> bool:
    return example.source == "other_languages"


def swaps(language: str) -> dict[str, list[str]]:
    """Maps each swappable word to the group of words that can replace it."""
    return {word: group for group in _groups(language).values() for word in group}


def profane_words() -> list[str]:
    groups = [each for language in LANGUAGES for each in _groups(language).items()]
    return [word for title, group in groups if _PROFANE.search(title) for word in group]


def _groups(language: str) -> dict[str, list[str]]:
    lines = list(filter(None, (EXAMPLES / language / "swaps.txt").read_text("utf-8").splitlines()))
    return dict(zip(lines[::2], map(str.split, lines[1::2]), strict=True))


def _everyday(root: Path, language: str) -> TrainingExamples:
    """Reads tweets. The most doubtful have a label, by id; the others are seldom abusive."""
    labels = {id_: label for label, id_ in _pairs(EXAMPLES / "everyday_labels.tsv")}
    for post in read_json_lines(root / f"everyday/unlabelled-{language}.jsonl.gz"):
        bounds, kind = _LABELS.get(labels.get(post["id"], ""), (_UNLABELLED, None))
        yield TrainingExample(post["text"], _THIRD_PARTY_ABUSE if kind else bounds, kind)


def _topics(language: str) -> TrainingExamples:
    for path in sorted((EXAMPLES / language).glob("*.tsv")):
        if path.name != _HELD_OUT:
            yield from _read(path)


def _read(path: Path) -> TrainingExamples:
    return (TrainingExample(text, *_LABELS[label]) for label, text in _pairs(path))


def _pairs(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()]
