"""Scores labelled texts through the worker's own moderator."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from upstander.errors import UpstanderError
from upstander.model.bundle import Description
from upstander.monitoring.progress import Progress, Say
from upstander.scoring.moderator import Moderator
from upstander_training.data.classes import Classes
from upstander_training.data.examples import Example, label_key
from upstander_training.evaluation.metrics import Array


class Scored(NamedTuple):
    """Labelled texts and their scores. Each array has an entry for each example."""

    model: str
    description: Description
    examples: Sequence[Example]
    cpu_s: float
    is_abusive: Array
    scores: Array
    likeliest: Array
    """The index of the model's most probable label."""
    unreadable: Array


def score(
    moderator: Moderator, examples: Sequence[Example], abusive: Sequence[str], say: Say
) -> Scored:
    description = moderator.classifier.bundle.description
    classes = Classes.of(examples, abusive or _infer_abusive_labels(description, examples))
    parts: list[tuple[Array, Array, Array]] = []
    progress = Progress(say, f"of {len(examples):,} texts scored")
    cpu_s, done = 0.0, 0
    while batch := examples[done : done + moderator.batch_size()]:
        started = time.process_time()
        verdicts = moderator.score_batch([example.text for example in batch])
        cpu_s += time.process_time() - started
        if verdicts.failed:
            raise UpstanderError(f"the model failed on line {batch[verdicts.failed[0]].line}")
        parts.append((verdicts.scores, verdicts.probabilities.argmax(axis=1), verdicts.unreadable))
        done += len(batch)
        progress.reach(done)
    columns = map(np.concatenate, zip(*parts, strict=True))
    truth = classes.mark_abusive(examples)
    return Scored(moderator.model, description, examples, cpu_s, truth, *columns)


def true_classes(scored: Scored) -> Array | None:
    """Returns each example's label as an index into the model's labels, or None if they differ."""
    description = scored.description
    indexes = {label_key(label): index for index, label in enumerate(description.labels)}
    keys = [label_key(example.label) for example in scored.examples]
    if not indexes.keys() >= set(keys):
        return None
    found = np.array([indexes[key] for key in keys])
    means_the_same = (description.mark_abusive()[found] == scored.is_abusive).all()
    return found if means_the_same else None


def _infer_abusive_labels(description: Description, examples: Sequence[Example]) -> list[str]:
    """Returns the file's abusive labels, if it is labelled as the model's training file was."""
    found = {label_key(label) for label in {example.label for example in examples}}
    unknown = found - {label_key(label) for label in description.labels}
    has_one_output = len(description.labels) == 1  # Then its harmless class has no name.
    if len(unknown) > (1 if has_one_output else 0):
        return []
    return [label for label in description.abusive_labels if label_key(label) in found]
