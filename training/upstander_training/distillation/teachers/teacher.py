"""A fine-tuned teacher, with its weights and its outputs in a folder of its own."""

import functools
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from upstander.model.batching import Floats
from upstander.monitoring.progress import Say
from upstander_training.distillation.label_targets import label_targets
from upstander_training.distillation.policy import OUTPUTS
from upstander_training.distillation.teachers.cache import cached
from upstander_training.distillation.teachers.fine_tuning import fine_tune
from upstander_training.distillation.teachers.network import TeacherNetwork
from upstander_training.distillation.training_example import TrainingExample


class Teacher:
    """Loads its network only when an output is not on disk."""

    def __init__(self, encoder: str, folder: Path, say: Say) -> None:
        self._encoder, self._folder, self._say = encoder, folder, say
        self._weights = folder / "weights.npz"

    def fit(self, examples: Sequence[TrainingExample], toxicity: Mapping[str, float]) -> None:
        """Fine-tunes the encoder, unless an earlier build has finished that."""
        if self._weights.exists():
            return
        self._say(f"Fine-tuning {self._folder.name} on {len(examples):,} texts")
        network, checkpoints = TeacherNetwork(self._encoder), self._folder / "checkpoints"
        texts = [example.text for example in examples]
        fine_tune(network, texts, label_targets(examples, toxicity), checkpoints, self._say)
        network.save(self._weights)
        shutil.rmtree(checkpoints)

    def logits(self, texts: Sequence[str]) -> Floats:
        """Returns a row of the policy's outputs for each text."""
        folder = self._folder / "logits"
        logits = cached(folder, texts, lambda part: self._network.logits(part), self._say)
        return logits.reshape(-1, len(OUTPUTS))

    def embeddings(self, words: Sequence[str]) -> Floats:
        """Returns a vector for each word. Those of a word and its translation lie close."""
        folder = self._folder / "embeddings"
        return cached(folder, words, lambda part: self._network.encoder.embed(part), self._say)

    @functools.cached_property
    def _network(self) -> TeacherNetwork:
        network = TeacherNetwork(self._encoder)
        network.restore(self._weights)
        return network
