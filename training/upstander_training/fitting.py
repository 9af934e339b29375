"""Fits a network to id sequences, and keeps its best epoch."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from upstander.model import batching
from upstander_training.recipes import Recipe

_BATCHES_SORTED_TOGETHER = 50


class Encoded(NamedTuple):
    sequences: list[list[int]]
    labels: NDArray[np.float32]


def fit(
    network: keras.Model,
    training: Encoded,
    validation: Encoded,
    recipe: Recipe,
    checkpoint: Path,
    say: Callable[[str], None],
) -> int:
    """Trains until the validation loss stops falling. Returns the number of the epoch kept."""

    def report(epoch: int, logs: dict[str, float]) -> None:
        say(f"Epoch {epoch + 1}: loss {logs['loss']:.4f}, validation loss {logs['val_loss']:.4f}")

    network.compile(
        optimizer=keras.optimizers.Adam(recipe.learning_rate),
        loss=keras.losses.BinaryFocalCrossentropy(
            apply_class_balancing=True, alpha=recipe.focal_alpha, gamma=recipe.focal_gamma
        ),
        jit_compile=False,  # XLA would compile again for every length.
    )
    stopping = keras.callbacks.EarlyStopping(patience=recipe.patience, restore_best_weights=True)
    network.fit(
        _dataset(training, recipe.batch_size),
        validation_data=_dataset(validation, recipe.batch_size),
        epochs=recipe.epochs,
        shuffle=False,
        verbose=0,
        callbacks=[
            stopping,
            keras.callbacks.ModelCheckpoint(checkpoint, save_best_only=True),
            keras.callbacks.LambdaCallback(on_epoch_end=report),
        ],
    )
    return int(stopping.best_epoch) + 1


def _dataset(encoded: Encoded, batch_size: int) -> tf.data.Dataset:
    """Shuffled batches of similar lengths, which train several times faster than mixed ones."""
    sequences, labels = encoded
    random = np.random.default_rng(np.random.randint(2**31))  # Follows Keras's global seed.
    pool_size = batch_size * _BATCHES_SORTED_TOGETHER

    def epoch() -> Iterator[tuple[NDArray[np.int32], NDArray[np.float32]]]:
        order = random.permutation(len(sequences)).tolist()
        for start in range(0, len(order), pool_size):
            pool = sorted(order[start : start + pool_size], key=lambda row: len(sequences[row]))
            for first in random.permutation(range(0, len(pool), batch_size)):
                rows = pool[first : first + batch_size]
                yield batching.pad([sequences[row] for row in rows]), labels[rows, None]

    signature = (tf.TensorSpec((None, None), tf.int32), tf.TensorSpec((None, 1), tf.float32))
    dataset = tf.data.Dataset.from_generator(epoch, output_signature=signature)
    batches = -(-len(sequences) // batch_size)
    return dataset.apply(tf.data.experimental.assert_cardinality(batches)).prefetch(8)
