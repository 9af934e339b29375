"""The corpus: which sources are trained on and how much, and which are held out."""

import html
import re
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from upstander_training.distillation import public_data, synthetic_data
from upstander_training.distillation.training_example import TrainingExample

Reader = Callable[[Path], Iterable[TrainingExample]]


class Source(NamedTuple):
    read: Reader
    teacher_texts: int
    """How many of its texts the teacher is trained on. If it has fewer, some are repeated."""
    student_passes: float
    """How many times the student sees each of its texts in an epoch."""


SOURCES = {
    "jigsaw": Source(public_data.jigsaw, 4_000, 1.5),
    "wiki_context": Source(public_data.wiki_context, 1_000, 0.4),
    "toxic_spans": Source(public_data.toxic_spans, 6_000, 1.3),
    "cad": Source(public_data.cad, 8_000, 1.5),
    "davidson": Source(public_data.davidson, 2_500, 0.5),
    "measuring_hate_speech": Source(public_data.measuring_hate_speech, 5_000, 0.6),
    "dynahate": Source(public_data.dynahate, 12_000, 0.7),
    "edos": Source(public_data.edos, 3_000, 0.6),
    "hatemoji": Source(public_data.hatemoji, 1_000, 0.7),
    "identity_templates": Source(public_data.identity_templates, 300, 1.5),
    "goemotions": Source(public_data.goemotions, 7_000, 0.8),
    "everyday_en": Source(synthetic_data.everyday_en, 5_000, 1.2),
    "everyday_es": Source(synthetic_data.everyday_es, 6_000, 2.2),
    "own_en": Source(synthetic_data.english, 22_000, 4),
    "own_es": Source(synthetic_data.spanish, 31_000, 3),
    "other_languages": Source(synthetic_data.other_languages, 300, 4),
}
"""The training data. A bundle's provenance counts its texts under these names."""

_HELD_OUT: dict[str, Reader] = {
    "held_out_en": synthetic_data.held_out_en,
    "held_out_es": synthetic_data.held_out_es,
    "convabuse": public_data.convabuse,
    "cad_dev": public_data.cad_dev,
    "jigsaw_kinds": public_data.jigsaw_kinds,
}
EVERYDAY = ("everyday_en", "everyday_es")
_EVERYDAY_HELD_OUT_ONE_IN = 6

_LONGEST_CHARS = 400
_PLACEHOLDERS = [
    (re.compile(r"\[USER\]|\bUSER\b|@\w+"), "@user"),
    (re.compile(r"\[URL\]|\bURL\b|\bHASHTAG\b|https?://\S+|\[linebreak\]|\bRT\b"), " "),
]


class Corpus(NamedTuple):
    training: list[TrainingExample]
    held_out: list[TrainingExample]
    """The examples for calibration and model selection. None of their texts is in `training`."""


def load_corpus(root: Path) -> Corpus:
    """Reads every source, and keeps one example of each text."""
    held_out = {example.text: example for example in _read(_HELD_OUT, root)}
    readers = {name: source.read for name, source in SOURCES.items()}
    training = {}
    for example in _read(readers, root):
        is_drawn = zlib.crc32(example.text.encode()) % _EVERYDAY_HELD_OUT_ONE_IN == 0
        if example.source in EVERYDAY and is_drawn:
            held_out[example.text] = example
        training[example.text] = example
    kept = [example for text, example in training.items() if text not in held_out]
    return Corpus(kept, list(held_out.values()))


def remove_placeholders(text: str) -> str:
    """Removes the markup that would show a network which set a text came from."""
    text = html.unescape(text)
    for placeholder, replacement in _PLACEHOLDERS:
        text = placeholder.sub(replacement, text)
    return " ".join(text.split())[:_LONGEST_CHARS]


def _read(readers: dict[str, Reader], root: Path) -> Iterable[TrainingExample]:
    for name, read in readers.items():
        for example in read(root):
            # Evidence is given as offsets, so a text that has some must stay as it is.
            text = example.text if example.evidence else remove_placeholders(example.text)
            if len(text) > 1:
                yield replace(example, text=text[:_LONGEST_CHARS], source=name)
