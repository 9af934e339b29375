"""Computes the soft targets that the student learns, and caches the teacher's work on disk."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from upstander.model.batching import Floats
from upstander.monitoring.progress import Say
from upstander_training.distillation.losses import TARGET_EPSILON
from upstander_training.distillation.teacher import Teacher
from upstander_training.distillation.toxic_bert import Targets, toxic_bert_targets
from upstander_training.distillation.training_example import TrainingExample

_TEACHER_FILE = "teacher/toxic-bert.jsonl.gz"
_ENCODER_SHARE = 0.5
_CHECKPOINT_TEXTS = 40_000


class SoftTargetBuilder:
    """Runs the teachers. A build that was stopped continues from the files in `work`."""

    def __init__(
        self, examples: Sequence[TrainingExample], data: Path, work: Path, encoder: str, say: Say
    ):
        self._examples, self._encoder, self._say = examples, encoder, say
        self._work = work / Path(encoder).name
        self._work.mkdir(parents=True, exist_ok=True)
        self._unfinished = self._work / "unfinished.npz"
        say(f"Finding toxic-bert's scores for {len(examples):,} texts")
        self._toxic_bert_targets = toxic_bert_targets(examples, data / _TEACHER_FILE)

    def targets(self) -> Targets:
        """Returns the mean of both teachers' logits as scores, clipped to each label's bounds."""
        texts = [example.text for example in self._examples]
        # A lambda, so that the teacher is loaded only if an answer is missing.
        second = self._cached("logits", texts, lambda texts: self._teacher.logits(texts))
        first = logit(self._toxic_bert_targets.scores.clip(TARGET_EPSILON, 1 - TARGET_EPSILON))
        scores = expit(_ENCODER_SHARE * second + (1 - _ENCODER_SHARE) * first)
        low, high = np.array([example.bounds for example in self._examples]).T
        return self._toxic_bert_targets._replace(scores=scores.clip(low, high).astype(np.float32))

    def embeddings(self, words: Sequence[str]) -> Floats:
        # The name is that of the files in `work`.
        return self._cached("meanings", words, lambda words: self._teacher.embeddings(words))

    @functools.cached_property
    def _teacher(self) -> Teacher:
        teacher, path = Teacher(self._encoder), self._work / "teacher.npz"
        if path.exists():
            teacher.restore(path)
        else:
            self._say("Fine-tuning the teacher")
            teacher.fit(self._examples, self._toxic_bert_targets.scores, np.random.default_rng(0))
            teacher.save(self._unfinished)
            self._unfinished.replace(path)
        return teacher

    def _cached(
        self, name: str, texts: Sequence[str], ask: Callable[[list[str]], Floats]
    ) -> Floats:
        """Returns the teacher's output for each text, and computes only those not on disk."""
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
