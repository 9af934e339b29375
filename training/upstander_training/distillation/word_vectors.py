"""The student's word vectors while it learns. Afterwards they are one plain table."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from sklearn.decomposition import PCA

from upstander.model.batching import Floats
from upstander.model.text.spelling.tokenizer import SPECIAL_TOKENS
from upstander_training.distillation.vocabulary import Vocabulary

_MEANING_WIDTH = 128
_OWN_DROPOUT = 0.3
_OWN_LEARNING_RATE = 0.05


def prior_knowledge(
    vocabulary: Vocabulary, meanings: Floats, glove: Mapping[str, Floats]
) -> Floats:
    """What pretrained models know of each id. A piece has the mean of its words."""
    reduced = PCA(min(_MEANING_WIDTH, *meanings.shape), random_state=0).fit_transform(meanings)
    reduced /= np.sqrt(reduced.std(axis=0) * reduced.std())  # Half way to whitened.
    absent = np.zeros_like(next(iter(glove.values())))
    by_word = np.hstack([reduced, 2 * np.stack([glove.get(w, absent) for w in vocabulary.words()])])
    known = np.zeros((len(vocabulary.pieces_of), by_word.shape[1]), np.float32)
    known[len(SPECIAL_TOKENS) :][: len(by_word)] = by_word
    words, pieces = np.array([(w, p) for w, own in enumerate(vocabulary.pieces_of) for p in own]).T
    np.add.at(known, pieces, known[words])
    known /= np.maximum(np.bincount(pieces, minlength=len(known)), 1)[:, None]
    return known


class WordVectors:
    """A function of prior knowledge, which serves rare words, plus a correction of the word's own
    and one that it shares with the other words of its stem."""

    def __init__(self, known: Floats, stems: Any, width: int) -> None:
        self._known, self.stems = tf.constant(known), tf.constant(stems)
        self.shared = keras.Sequential(
            [
                keras.Input(known.shape[1:]),
                layers.Dropout(0.1),
                layers.Dense(192, activation="relu"),
                layers.Dense(width, kernel_initializer=keras.initializers.RandomNormal(0, 0.02)),
            ]
        )
        self.own = tf.Variable(tf.zeros((len(known), width)))
        self._squared_gradients = tf.Variable(tf.fill(self.own.shape, 0.02))

    def __call__(self, ids: Any, training: bool) -> Any:
        distinct, places = tf.unique(tf.reshape(ids, [-1]))
        rows = tf.stack([distinct, tf.gather(self.stems, distinct)])
        corrections = tf.gather(self.own, rows)
        if training:
            shape = tf.concat([tf.shape(rows), [1]], 0)
            corrections *= tf.cast(tf.random.uniform(shape) > _OWN_DROPOUT, tf.float32)
        else:
            corrections *= 1 - _OWN_DROPOUT / 2  # Between their mean in training, and the whole.
        vectors = self.shared(tf.gather(self._known, distinct), training=training)
        vectors += tf.reduce_sum(corrections, 0)
        vectors *= tf.cast(distinct > 0, tf.float32)[:, None]
        return tf.gather(vectors, tf.reshape(places, tf.shape(ids)))

    def correct(self, gradient: tf.IndexedSlices, scale: Any) -> None:
        """Adagrad on the rows in use. Keras's optimizers would touch every row at every step."""
        tf.raw_ops.ResourceSparseApplyAdagrad(
            var=self.own.handle,
            accum=self._squared_gradients.handle,
            lr=_OWN_LEARNING_RATE,
            grad=gradient.values * scale,
            indices=gradient.indices,
        )

    def table(self) -> Floats:
        found: Floats = self(tf.range(self.own.shape[0]), training=False).numpy()
        return found
