"""Deals the lessons out to the student, varied anew for each epoch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from upstander.model.batching import Floats, Ids, Indexes, Windows
from upstander.model.text.spelling.normalization import NormalizedBatch
from upstander.model.text.spelling.tokenizer import Tokenizer
from upstander_training.distillation import own
from upstander_training.distillation.corpus import USES
from upstander_training.distillation.lessons import Lesson
from upstander_training.distillation.toxicity import Targets
from upstander_training.distillation.varying import Varier
from upstander_training.distillation.vocabulary import WINDOW_TOKENS
from upstander_training.neural.batches import shuffled_batches

BATCH_SIZE = 256


class Batch(NamedTuple):
    ids: Ids
    evidence: Ids
    """1 for the tokens that the source marks as abusive."""
    scores: Floats
    kinds: Floats
    is_foreign: Floats


class Epochs:
    def __init__(self, lessons: Sequence[Lesson], targets: Targets, tokenizer: Tokenizer) -> None:
        self._lessons, self._targets, self._tokenizer = lessons, targets, tokenizer
        self._varier = Varier(lessons, targets.scores)
        self._passes = np.array([USES[lesson.source].student_passes for lesson in lessons])
        self._is_foreign = np.array(list(map(own.is_foreign, lessons)), np.float32)
        self._random = np.random.default_rng(0)
        self.steps = int(self._passes.sum() / BATCH_SIZE) + 1
        """Roughly how many batches one epoch has."""

    def deal(self) -> Iterator[Batch]:
        times = (self._passes + self._random.random(len(self._passes))).astype(np.intp)
        rows = np.arange(len(times)).repeat(times)
        lessons = [self._lessons[row] for row in rows.tolist()]
        ids, tokens = self._tokenizer.tokenize(list(map(self._varier.vary, lessons)))
        windows = Windows(
            ids, tokens.first_tokens[:-1], np.diff(tokens.first_tokens).clip(max=WINDOW_TOKENS)
        )
        evidence = windows._replace(ids=_marked_tokens(lessons, tokens))
        usable: Indexes = windows.lengths.nonzero()[0]
        for batch in shuffled_batches(windows.lengths[usable], BATCH_SIZE, self._random):
            chosen = usable[batch]
            labels = (each[rows[chosen]] for each in (*self._targets, self._is_foreign))
            yield Batch(windows.only(chosen).pad(), evidence.only(chosen).pad(), *labels)


def _marked_tokens(lessons: Sequence[Lesson], tokens: NormalizedBatch) -> Ids:
    marked = np.zeros(len(tokens.starts), np.int32)
    for text, lesson in enumerate(lessons):
        if lesson.evidence:
            own_tokens = slice(*tokens.first_tokens[text : text + 2])
            places = tokens.to_text_positions(tokens.starts[own_tokens], np.array([text]))
            marked[own_tokens] = [place in lesson.evidence for place in places.tolist()]
    return marked
