"""A teacher's network: a pretrained encoder, with one logit for each of the policy's outputs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from upstander.model.batching import Floats
from upstander_training.distillation.files import save_arrays
from upstander_training.distillation.policy import OUTPUTS
from upstander_training.distillation.teachers.encoder import TextEncoder

_TRAINED_SHARE = 2 / 3


class TeacherNetwork:
    def __init__(self, encoder: str) -> None:
        self.encoder = TextEncoder(encoder, "mean", _TRAINED_SHARE)
        shape = (self.encoder.transformer.width, len(OUTPUTS))
        self._kernel = tf.Variable(np.random.default_rng(0).normal(0, 0.02, shape), dtype="float32")
        self.bias = tf.Variable(tf.zeros(len(OUTPUTS)))
        self.weights = [*self.encoder.transformer.weights, self._kernel, self.bias]

    def __call__(self, ids: Any) -> Any:
        return self.encoder.vectors(ids) @ self._kernel + self.bias

    def logits(self, texts: Sequence[str]) -> Floats:
        logits: Floats = self.encoder.embed(texts) @ self._kernel.numpy() + self.bias.numpy()
        return logits

    def save(self, path: Path) -> None:
        save_arrays(path, *(each.numpy() for each in self.weights))

    def restore(self, path: Path) -> None:
        with np.load(path) as saved:
            for each, value in zip(self.weights, saved.values(), strict=True):
                each.assign(value)
