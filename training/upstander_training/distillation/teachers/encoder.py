"""Turns texts into vectors with a pretrained encoder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from upstander.model.batching import Floats, Ids, Windows
from upstander.model.text.subwords import Subwords
from upstander_training import hub
from upstander_training.distillation.teachers.transformer import Transformer
from upstander_training.neural.pooling import POOLINGS
from upstander_training.neural.steps import Features, token_mask
from upstander_training.recipes.schema import Pooling

IDS = tf.TensorSpec((None, None), tf.int32)
BATCH_SIZE = 32

_MAX_TOKENS = 64
_LENGTH_STEP = 4  # Each new shape of a batch is compiled, so there must be few shapes.


class TextEncoder:
    def __init__(self, name: str, pooling: Pooling, trained_share: float) -> None:
        self.transformer = Transformer(name, trained_share)
        self._subwords = Subwords(hub.read_tokenizer(name), _MAX_TOKENS)
        self._pool = POOLINGS[pooling]
        self._run = tf.function(self.vectors, input_signature=[IDS], autograph=False)

    def vectors(self, ids: Any) -> Any:
        """Returns a vector for each row of a batch of ids."""
        return self._pool(Features(self.transformer(ids), token_mask(ids)))

    def embed(self, texts: Sequence[str]) -> Floats:
        """Returns a vector for each text."""
        windows = self.tokenize(texts)
        vectors = np.empty((len(texts), self.transformer.width), np.float32)
        order = np.argsort(windows.lengths, kind="stable")
        for start in range(0, len(order), BATCH_SIZE):
            rows = order[start : start + BATCH_SIZE]
            vectors[rows] = self._run(padded(windows.only(rows)))
        return vectors

    def tokenize(self, texts: Sequence[str]) -> Windows:
        """Returns the ids of the start of each text."""
        blank = self._subwords.windows(".")
        return Windows.of([(self._subwords.windows(text) or blank)[0] for text in texts])


def padded(windows: Windows) -> Ids:
    ids = windows.pad()
    return np.pad(ids, ((0, 0), (0, -ids.shape[1] % _LENGTH_STEP)))
