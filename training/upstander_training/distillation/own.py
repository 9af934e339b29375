"""Reads the project's own examples and labels. A language model wrote all of them."""

import re
from pathlib import Path

from upstander_training.distillation.files import read_json_lines
from upstander_training.distillation.lessons import Bounds, Kind, Lesson, Lessons

EXAMPLES = Path(__file__).parent / "examples"
LANGUAGES = ("en", "es")

_FOUL = re.compile("insult|swear|slur|obscene")
_HELD_OUT = "held_out.tsv"
_ABUSIVE: Bounds = (0.98, 0.997)
_ABUSE_OF_THE_ABSENT: Bounds = (0.6, 0.9)  # The tweets' abuse is mostly of public figures.
_UNSUSPECTED: Bounds = (0.0, 0.09)
_MEANINGS: dict[str, tuple[Bounds, Kind | None]] = {
    "insult": (_ABUSIVE, "insult"),
    "threat": (_ABUSIVE, "threat"),
    "identity": (_ABUSIVE, "identity_attack"),
    "unsure": ((0.2, 0.5), None),
    "rude": ((0.08, 0.12), None),
    "clean": ((0.0, 0.04), None),
}


def own_en(_: Path) -> Lessons:
    return _topics("en")


def own_es(_: Path) -> Lessons:
    return _topics("es")


def other_languages(_: Path) -> Lessons:
    return _topics("other")


def held_out_en(_: Path) -> Lessons:
    return _read(EXAMPLES / "en" / _HELD_OUT)


def held_out_es(_: Path) -> Lessons:
    return _read(EXAMPLES / "es" / _HELD_OUT)


def everyday_en(root: Path) -> Lessons:
    return _everyday(root, "en")


def everyday_es(root: Path) -> Lessons:
    return _everyday(root, "es")


def language_of(lesson: Lesson) -> str:
    return "es" if lesson.source.endswith("_es") else "en"


def is_own(lesson: Lesson) -> bool:
    return lesson.source in (own_en.__name__, own_es.__name__)


def is_foreign(lesson: Lesson) -> bool:
    return lesson.source == other_languages.__name__


def swaps(language: str) -> dict[str, list[str]]:
    """For some words, a group of others that can stand in their place."""
    return {word: group for group in _groups(language).values() for word in group}


def foul_words() -> list[str]:
    groups = [each for language in LANGUAGES for each in _groups(language).items()]
    return [word for title, group in groups if _FOUL.search(title) for word in group]


def _groups(language: str) -> dict[str, list[str]]:
    lines = list(filter(None, (EXAMPLES / language / "swaps.txt").read_text("utf-8").splitlines()))
    return dict(zip(lines[::2], map(str.split, lines[1::2]), strict=True))


def _everyday(root: Path, language: str) -> Lessons:
    """The most doubtful of these tweets have a label, by id. The others are seldom abusive."""
    labels = {id_: label for label, id_ in _pairs(EXAMPLES / "everyday_labels.tsv")}
    for post in read_json_lines(root / f"everyday/unlabelled-{language}.jsonl.gz"):
        bounds, kind = _MEANINGS.get(labels.get(post["id"], ""), (_UNSUSPECTED, None))
        yield Lesson(post["text"], _ABUSE_OF_THE_ABSENT if kind else bounds, kind)


def _topics(language: str) -> Lessons:
    for path in sorted((EXAMPLES / language).glob("*.tsv")):
        if path.name != _HELD_OUT:
            yield from _read(path)


def _read(path: Path) -> Lessons:
    return (Lesson(text, *_MEANINGS[label]) for label, text in _pairs(path))


def _pairs(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text("utf-8").splitlines()]
