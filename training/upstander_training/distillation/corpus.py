"""Which sources are learned from and how much, and which are left out to choose and calibrate."""

import html
import re
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from upstander_training.distillation import own, public
from upstander_training.distillation.lessons import Lesson

Reader = Callable[[Path], Iterable[Lesson]]


class Use(NamedTuple):
    teacher_texts: int
    """How many of its texts the teacher is shown. Past the source's size, some come twice."""
    student_passes: float
    """How often the student meets each text in an epoch."""


_USES: dict[Reader, Use] = {
    public.jigsaw: Use(4_000, 1.5),
    public.wiki_context: Use(1_000, 0.4),
    public.toxic_spans: Use(6_000, 1.3),
    public.cad: Use(8_000, 1.5),
    public.davidson: Use(2_500, 0.5),
    public.measuring_hate_speech: Use(5_000, 0.6),
    public.dynahate: Use(12_000, 0.7),
    public.edos: Use(3_000, 0.6),
    public.hatemoji: Use(1_000, 0.7),
    public.identity_templates: Use(300, 1.5),
    public.goemotions: Use(7_000, 0.8),
    own.everyday_en: Use(5_000, 1.2),
    own.everyday_es: Use(6_000, 2.2),
    own.own_en: Use(22_000, 4),
    own.own_es: Use(31_000, 3),
    own.other_languages: Use(300, 4),
}
USES = {read.__name__: use for read, use in _USES.items()}

_LEFT_OUT = (
    own.held_out_en,
    own.held_out_es,
    public.convabuse,
    public.cad_dev,
    public.jigsaw_kinds,
)
EVERYDAY = ("everyday_en", "everyday_es")
_EVERYDAY_LEFT_OUT_ONE_IN = 6

_LONGEST_CHARS = 400
_PLACEHOLDERS = [
    (re.compile(r"\[USER\]|\bUSER\b|@\w+"), "@user"),
    (re.compile(r"\[URL\]|\bURL\b|\bHASHTAG\b|https?://\S+|\[linebreak\]|\bRT\b"), " "),
]


class Corpus(NamedTuple):
    training: list[Lesson]
    left_out: list[Lesson]
    """No text of these is among the training texts."""


def gather(root: Path) -> Corpus:
    """Each text comes once."""
    left_out = {lesson.text: lesson for read in _LEFT_OUT for lesson in _read(read, root)}
    training = {}
    for lesson in (lesson for read in _USES for lesson in _read(read, root)):
        is_drawn = zlib.crc32(lesson.text.encode()) % _EVERYDAY_LEFT_OUT_ONE_IN == 0
        if lesson.source in EVERYDAY and is_drawn:
            left_out[lesson.text] = lesson
        training[lesson.text] = lesson
    kept = [lesson for text, lesson in training.items() if text not in left_out]
    return Corpus(kept, list(left_out.values()))


def tidy(text: str) -> str:
    """Without the marks that would tell a network which set the text came from."""
    text = html.unescape(text)
    for placeholder, replacement in _PLACEHOLDERS:
        text = placeholder.sub(replacement, text)
    return " ".join(text.split())[:_LONGEST_CHARS]


def _read(read: Reader, root: Path) -> Iterable[Lesson]:
    for lesson in read(root):
        text = lesson.text[:_LONGEST_CHARS] if lesson.evidence else tidy(lesson.text)
        if len(text) > 1:
            yield replace(lesson, text=text, source=read.__name__)
