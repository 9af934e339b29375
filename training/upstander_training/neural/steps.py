"""The steps that an encoder is made of. Each turns one sequence of features into another."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from keras import layers, ops

from upstander.model.session import INPUT
from upstander.model.text.settings import PADDING
from upstander_training.recipes.schema import Network, Step

BELOW_ANY_TOKEN = -1e9

_FEEDFORWARD_RATIO = 2


def ids_input() -> Any:
    """By text and position, padded on the right."""
    return layers.Input((None,), dtype="int32", name=INPUT)


def presence(ids: Any) -> Any:
    """1 for each token and 0 for padding, shaped to multiply features."""
    return ops.expand_dims(ops.cast(ops.not_equal(ids, PADDING), "float32"), -1)


def padding_last(values: Any, present: Any) -> Any:
    """Keeps padding out of a maximum or a softmax."""
    return values + (1 - present) * BELOW_ANY_TOKEN


class Features(NamedTuple):
    """Conv1D and pooling drop Keras's implicit mask, so the mask travels by hand."""

    values: Any
    """By text, position and feature."""
    present: Any
    """By text and position, with a last axis of one: 1 for a token and 0 for padding."""

    def zeroed(self) -> Any:
        return self.values * self.present

    def mask(self) -> Any:
        return ops.greater(ops.squeeze(self.present, -1), 0)


def recurrent_layer(step: Step, units: int, return_sequences: bool) -> layers.Layer:
    cell = layers.LSTM if step.endswith("lstm") else layers.GRU
    layer = cell(units, return_sequences=return_sequences)
    return layers.Bidirectional(layer) if step.startswith("bi") else layer


def _recur(step: Step, features: Features, recipe: Network) -> Features:
    layer = recurrent_layer(step, recipe.recurrent_units, return_sequences=True)
    return features._replace(values=layer(features.values, mask=features.mask()))


def _convolve(features: Features, recipe: Network) -> Features:
    """Kernels of several widths run side by side."""
    zeroed = features.zeroed()
    found = [
        layers.Conv1D(recipe.filters, width, padding="same", activation="relu")(zeroed)
        for width in recipe.kernel_widths
    ]
    return features._replace(values=ops.concatenate(found, -1))


def _max_pool(features: Features, recipe: Network) -> Features:
    """Pads on the right alone. Keras's `same` also pads the left, by the batch's length."""
    pad = layers.ZeroPadding1D((0, recipe.pool_size - 1))
    pool = layers.MaxPooling1D(recipe.pool_size)
    return Features(pool(pad(features.zeroed())), pool(pad(features.present)))


def _transform(features: Features, recipe: Network) -> Features:
    """Adds each position's own vector, then one block of self-attention."""
    from keras_hub.layers import PositionEmbedding, TransformerEncoder  # Slow to import.

    placed = features.values + PositionEmbedding(recipe.max_tokens)(features.values)
    block = TransformerEncoder(
        _FEEDFORWARD_RATIO * placed.shape[-1], recipe.attention_heads, recipe.dropout
    )
    return features._replace(values=block(placed, padding_mask=features.mask()))


STEPS: dict[Step, Callable[[Features, Network], Features]] = {
    "conv": _convolve,
    "max_pool": _max_pool,
    "lstm": functools.partial(_recur, "lstm"),
    "bilstm": functools.partial(_recur, "bilstm"),
    "gru": functools.partial(_recur, "gru"),
    "bigru": functools.partial(_recur, "bigru"),
    "transformer": _transform,
}
