"""From the corpus to the targets that the student learns. What is slow is kept on disk."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from upstander.model.batching import Floats
from upstander.monitoring.progress import Say
from upstander_training.distillation.lessons import Lesson
from upstander_training.distillation.losses import FLOOR
from upstander_training.distillation.teacher import Teacher
from upstander_training.distillation.toxicity import Targets, first_targets

_TEACHER_FILE = "teacher/toxic-bert.jsonl.gz"
_ENCODER_SHARE = 0.5
_CHECKPOINT_TEXTS = 40_000


class Teaching:
    """A build that was stopped goes on from the files in `work`."""

    def __init__(self, lessons: Sequence[Lesson], data: Path, work: Path, encoder: str, say: Say):
        self._lessons, self._encoder, self._say = lessons, encoder, say
        self._work = work / Path(encoder).name
        self._work.mkdir(parents=True, exist_ok=True)
        self._unfinished = self._work / "unfinished.npz"
        say(f"Placing {len(lessons):,} texts by toxic-bert's scores")
        self._first = first_targets(lessons, data / _TEACHER_FILE)

    def targets(self) -> Targets:
        """Both teachers' scores, averaged as logits. The labels' bounds overrule them."""
        texts = [lesson.text for lesson in self._lessons]
        # A lambda, so that the teacher is loaded only if an answer is missing.
        second = self._kept("logits", texts, lambda texts: self._teacher.logits(texts))
        first = logit(self._first.scores.clip(FLOOR, 1 - FLOOR))
        scores = expit(_ENCODER_SHARE * second + (1 - _ENCODER_SHARE) * first)
        low, high = np.array([lesson.bounds for lesson in self._lessons]).T
        return self._first._replace(scores=scores.clip(low, high).astype(np.float32))

    def meanings(self, words: Sequence[str]) -> Floats:
        return self._kept("meanings", words, lambda words: self._teacher.meanings(words))

    @functools.cached_property
    def _teacher(self) -> Teacher:
        teacher, path = Teacher(self._encoder), self._work / "teacher.npz"
        if path.exists():
            teacher.restore(path)
        else:
            self._say("Fine-tuning the teacher")
            teacher.fit(self._lessons, self._first.scores, np.random.default_rng(0))
            teacher.save(self._unfinished)
            self._unfinished.replace(path)
        return teacher

    def _kept(self, name: str, texts: Sequence[str], ask: Callable[[list[str]], Floats]) -> Floats:
        """The teacher's answer for each text. It is asked only about those that are not on disk."""
        answers: dict[str, Floats] = {}
        parts = sorted(self._work.glob(f"{name}-*.npz"))
        for part in map(np.load, parts):
            answers |= zip(part["texts"].tolist(), part["answers"], strict=True)
        missing = [text for text in texts if text not in answers]
        for number, start in enumerate(range(0, len(missing), _CHECKPOINT_TEXTS), len(parts)):
            asked = missing[start : start + _CHECKPOINT_TEXTS]
            given = ask(asked)
            np.savez_compressed(self._unfinished, texts=asked, answers=given)
            self._unfinished.replace(self._work / f"{name}-{number}.npz")
            answers |= zip(asked, given, strict=True)
            self._say(f"The teacher's {name}: {start + len(asked):,} of {len(missing):,}")
        return np.stack([answers[text] for text in texts])
