"""Keras networks. Each takes right-padded `ids`, and padding never changes its output."""

import keras
import numpy as np
from keras import layers, ops
from numpy.typing import NDArray

from upstander.model.words import PADDING
from upstander_training.recipes import Recipe


def cnn_bilstm(
    recipe: Recipe, vocabulary_size: int, vectors: NDArray[np.float32] | None
) -> keras.Model:
    """The network of El Koshiry et al. 2024. Pretrained vectors are frozen; others are learned."""
    ids = keras.Input((None,), dtype="int32", name="ids")
    # Conv1D drops Keras's implicit mask, so padding is zeroed and masked by hand.
    present = ops.expand_dims(ops.cast(ops.not_equal(ids, PADDING), "float32"), -1)
    width = recipe.embedding_width if vectors is None else vectors.shape[1]
    embed = layers.Embedding(vocabulary_size, width, weights=vectors, trainable=vectors is None)
    convolve = layers.Conv1D(recipe.filters, recipe.kernel_width, padding="same", activation="relu")
    pool = layers.MaxPooling1D(recipe.pool_size, padding="same")
    features = pool(convolve(embed(ids) * present) * present)
    mask = ops.greater(ops.squeeze(pool(present), -1), 0)
    summary = layers.Bidirectional(layers.LSTM(recipe.recurrent_units))(features, mask=mask)
    hidden = layers.Dense(recipe.dense_units, activation="relu")(summary)
    probability = layers.Dense(1, activation="sigmoid")(layers.Dropout(recipe.dropout)(hidden))
    return keras.Model(ids, probability, name="cnn_bilstm")
