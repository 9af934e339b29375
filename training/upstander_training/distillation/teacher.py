"""The second teacher: a fine-tuned multilingual encoder, which scores all sources on one scale."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray

from upstander.model import batching
from upstander.model.batching import Floats
from upstander.model.text.subwords import Subwords
from upstander_training import hub
from upstander_training.distillation.corpus import SOURCES
from upstander_training.distillation.losses import WARM_UP_SHARE, graded_loss
from upstander_training.distillation.training_example import TrainingExample
from upstander_training.neural import pretrained
from upstander_training.neural.batches import shuffled_batches
from upstander_training.neural.pooling import POOLINGS
from upstander_training.neural.schedule import warm_up_then_decay
from upstander_training.neural.steps import Features, ids_input, token_mask

_MAX_TOKENS = 80
_BATCH_SIZE = 48
_LEARNING_RATE = 1.2e-4


class Teacher:
    def __init__(self, encoder: str) -> None:
        keras.utils.set_random_seed(0)
        self._subwords = Subwords(hub.read_tokenizer(encoder), _MAX_TOKENS)
        backbone = pretrained.load(encoder, dtype="mixed_bfloat16", dropout=0.0)
        backbone.token_embedding.trainable = False  # Keeps unseen words aligned with the rest.
        ids = ids_input()
        values = ops.cast(pretrained.features(backbone, ids), "float32")
        embedding = POOLINGS["mean"](Features(values, token_mask(ids)))
        self._embedder = keras.Model(ids, embedding)
        self._scorer = keras.Model(ids, keras.layers.Dense(1)(embedding))

    def fit(
        self, examples: Sequence[TrainingExample], targets: Floats, random: np.random.Generator
    ) -> None:
        rows = _sample_rows(examples, random)
        sequences = self._encode([examples[row].text for row in rows])
        batches = shuffled_batches(np.array(list(map(len, sequences))), _BATCH_SIZE, random)

        def feed() -> Iterator[tuple[Any, Any]]:
            for batch in batches:
                yield batching.pad([sequences[at] for at in batch]), targets[rows[batch], None]

        schedule = warm_up_then_decay(_LEARNING_RATE, len(batches), WARM_UP_SHARE)
        self._scorer.compile(keras.optimizers.Adam(schedule), graded_loss, jit_compile=False)
        self._scorer.fit(feed(), steps_per_epoch=len(batches), shuffle=False, verbose=0)

    def save(self, path: Path) -> None:
        np.savez(path, *(each.numpy() for each in self._scorer.trainable_weights))

    def restore(self, path: Path) -> None:
        for each, value in zip(self._scorer.trainable_weights, np.load(path).values(), strict=True):
            each.assign(value)

    def logits(self, texts: Sequence[str]) -> Floats:
        return self._run(self._scorer, texts)[:, 0]

    def embeddings(self, words: Sequence[str]) -> Floats:
        """Returns a vector for each word. A word's vector is close to that of its translation."""
        return self._run(self._embedder, words)

    def _run(self, network: keras.Model, texts: Sequence[str]) -> Floats:
        network.jit_compile = False  # XLA would compile again for every length.
        windows = batching.Windows.of(self._encode(texts))
        found = np.empty((len(texts), network.output.shape[-1]), np.float32)
        for rows in batching.by_length(windows.lengths, batching.CPU):
            found[rows] = network.predict_on_batch(windows.only(rows).pad())
        return found

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        blank = self._subwords.windows(".")
        return [(self._subwords.windows(text) or blank)[0] for text in texts]


def _sample_rows(
    examples: Sequence[TrainingExample], random: np.random.Generator
) -> NDArray[np.intp]:
    """Samples each source's quota, and prefers the examples with the narrowest bounds."""
    sources = np.array([example.source for example in examples])
    doubt = np.array(
        [high - low + 0.3 * (low < 0.02) for low, high in (x.bounds for x in examples)]
    )
    order = np.argsort(doubt + random.random(len(examples)) * 1.5)
    quotas = [
        np.resize(order[sources[order] == name], source.teacher_texts)
        for name, source in SOURCES.items()
    ]
    return np.concatenate(quotas)
