"""The shipped network. Its cost is two small matrix products for each token."""

from typing import Any

import keras
from keras import layers, ops

from upstander_training.neural.steps import presence
from upstander_training.shipped.lessons import KINDS

WIDTH = 64

_HEAD_WIDTH = 128


def reader(dropout: float) -> keras.Model:
    """From word vectors to logits: of abuse and of its kinds, and of each token being evidence.

    A token first meets its neighbours, and then those further off and a summary of the window,
    which is where a denial, a report or "I" can overrule an insult. Only the highest
    features are pooled, so harmless text does not dilute abuse.
    """
    vectors, present = keras.Input((None, WIDTH)), keras.Input((None, 1))
    near = (
        layers.Dense(WIDTH, activation="relu", use_bias=False)(_with_neighbours(vectors, 1))
        * present
    )
    summary = ops.max(near, axis=1)
    far = layers.Dense(WIDTH, use_bias=False)(_with_neighbours(near, 2))
    far = ops.relu(far + ops.expand_dims(layers.Dense(WIDTH)(summary), 1)) * present
    pooled = layers.Dropout(dropout)(ops.concatenate([summary, ops.max(far, axis=1)], -1))
    hidden = layers.Dense(_HEAD_WIDTH, activation="relu")(pooled)
    outputs = {
        "abuse": layers.Dense(1, name="abuse")(hidden),
        "kinds": layers.Dense(len(KINDS))(hidden),
        "evidence": layers.Dense(1)(vectors),
    }
    return keras.Model([vectors, present], outputs)


def for_serving(trained: keras.Model, vectors: Any) -> keras.Model:
    """Ids in; the kinds' probabilities, whose sum is the score, and the evidence out."""
    ids = keras.Input((None,), dtype="int32", name="ids")
    present = presence(ids)
    embed = layers.Embedding(*vectors.shape, weights=vectors, dtype="float16")  # Half the size.
    logits = trained([ops.cast(embed(ids), "float32"), present])
    probabilities = ops.sigmoid(logits["abuse"]) * ops.softmax(logits["kinds"])
    evidence = ops.squeeze(ops.sigmoid(logits["evidence"]) * present, -1)
    return keras.Model(ids, [probabilities, evidence])


def _with_neighbours(values: Any, distance: int) -> Any:
    """A convolution's input at two thirds of the cost: half of the features look each way."""
    half = values.shape[-1] // 2
    padded = ops.pad(values, [[0, 0], [distance, distance], [0, 0]])
    before, after = padded[:, : -2 * distance, :half], padded[:, 2 * distance :, half:]
    return ops.concatenate([before, values, after], axis=-1)
