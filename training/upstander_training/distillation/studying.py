"""Trains the student's network and its screen together, on one table of word vectors."""

from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from upstander.model.batching import Floats
from upstander.model.prefilter import FOREIGN_FROM
from upstander.model.text.settings import UNKNOWN
from upstander.model.text.spelling.tokenizer import MENTION, NUMBER
from upstander.monitoring.progress import Say
from upstander_training.distillation import student
from upstander_training.distillation.epochs import BATCH_SIZE, Batch, Epochs
from upstander_training.distillation.losses import WARM_UP_SHARE, graded_loss
from upstander_training.distillation.vocabulary import Vocabulary
from upstander_training.distillation.word_vectors import WordVectors
from upstander_training.neural.schedule import warm_then_decay
from upstander_training.neural.steps import padding_last, presence

_SCREEN_ROWS = 5  # Language, mean and three peaks: see upstander.model.prefilter.
_SCREEN_SCALE = 3.0  # Its weights are logits, so they must grow larger than the other features.
_LEARNING_RATE = 3e-3
_DROPOUT = 0.1
_STEM_SHARE = 0.03
_KINDS_WEIGHT, _EVIDENCE_WEIGHT, _SCREEN_WEIGHT = 0.3, 0.15, 0.7


class Learned(NamedTuple):
    network: keras.Model
    vectors: Floats
    screen: Floats


class Study:
    def __init__(self, known: Floats, vocabulary: Vocabulary, steps: int) -> None:
        keras.utils.set_random_seed(0)
        self._words = WordVectors(known, vocabulary.stems(), student.WIDTH + _SCREEN_ROWS)
        self._screen_scale = np.full((len(known), _SCREEN_ROWS), _SCREEN_SCALE, np.float32)
        # Punctuation says where a text came from, and nothing of its language.
        self._screen_scale[:, 0] *= [
            any(map(str.isalpha, w)) for w in vocabulary.lexicon.vocabulary
        ]
        self._screen_scale[[NUMBER, MENTION], 0] = 0
        self._network = student.network(_DROPOUT)
        self._weights = [*self._network.trainable_weights, *self._words.shared.trainable_weights]
        schedule = warm_then_decay(_LEARNING_RATE, steps, WARM_UP_SHARE)
        self._optimizer = keras.optimizers.AdamW(schedule, weight_decay=0.02)
        self._optimizer.build(self._weights)
        self._learn = tf.function(self._learn_from, reduce_retracing=True, autograph=False)

    def run(self, epochs: Epochs, count: int, say: Say) -> Learned:
        for epoch in range(1, count + 1):
            loss = np.mean([self._learn(batch) for batch in epochs.deal()])
            say(f"Epoch {epoch} of {count}: loss {loss:.4f}")
        vectors, screen = np.split(self._words.table(), [student.WIDTH], axis=1)
        return Learned(self._network, vectors, (screen * self._screen_scale).T)

    def _learn_from(self, batch: Batch) -> Any:
        ids, present = self._as_if_unknown(batch.ids), presence(batch.ids)
        with tf.GradientTape() as tape:
            features = self._words(ids, training=True)
            vectors, screen = tf.split(features, [student.WIDTH, _SCREEN_ROWS], -1)
            logits = self._network([vectors, 1 - present], training=True)
            screen *= tf.gather(self._screen_scale, ids)
            kinds = ops.categorical_crossentropy(batch.kinds, logits["kinds"], from_logits=True)
            loss = ops.mean(
                graded_loss(batch.scores[:, None], logits["abuse"])
                + _KINDS_WEIGHT * batch.scores * kinds
                + _EVIDENCE_WEIGHT * _evidence_loss(batch, logits["evidence"], present)
                + _SCREEN_WEIGHT * _screen_loss(batch, screen, present)
            )
        *gradients, of_words = tape.gradient(loss, [*self._weights, self._words.own])
        self._optimizer.apply(gradients)
        self._words.correct(of_words, scale=BATCH_SIZE)
        return loss

    def _as_if_unknown(self, ids: Any) -> Any:
        """Pieces stand in for some words, or they would learn only from the rarest."""
        stems = tf.gather(self._words.stems, ids)
        return tf.where(
            (tf.random.uniform(tf.shape(ids)) < _STEM_SHARE) & (stems > UNKNOWN), stems, ids
        )


def _evidence_loss(batch: Batch, logits: Any, present: Any) -> Any:
    """Some token of an abusive text is evidence, and none of another. A few texts say which."""
    logits = padding_last(logits, present)[..., 0]
    some = ops.binary_crossentropy(batch.scores, ops.max(logits, axis=1), from_logits=True)
    marked = ops.cast(batch.evidence, "float32")
    each = ops.sum(ops.binary_crossentropy(marked, logits, from_logits=True), axis=1)
    return some + ops.max(marked, axis=1) * each


def _screen_loss(batch: Batch, weights: Any, present: Any) -> Any:
    lengths = ops.sum(present, axis=1)
    language, mean = tf.split(ops.sum(weights[..., :2], axis=1), 2, -1)
    peaks = ops.max(padding_last(weights[..., 2:], present), axis=1)
    logits = mean / lengths + ops.sum(peaks, axis=1, keepdims=True)
    foreign = (language / ops.sqrt(lengths) - FOREIGN_FROM)[:, 0]
    misplaced = ops.binary_crossentropy(batch.is_foreign, foreign, from_logits=True)
    return graded_loss(batch.scores[:, None], logits) + misplaced
