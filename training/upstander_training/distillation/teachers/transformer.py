"""A BERT, RoBERTa or XLM-RoBERTa encoder, written to train quickly on a CPU.

Its large matrix products are plain two-dimensional ones in bfloat16, and XLA fuses the steps
between them. XLA is not given the whole encoder, which it would compile again for every length.
"""

import json
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from upstander.errors import UpstanderError
from upstander.model.text.settings import PADDING
from upstander.model.text.subwords import SHIFT
from upstander_training import hub
from upstander_training.neural.steps import MASKED_VALUE

_FIRST_POSITIONS = {"bert": 0, "roberta": 2, "xlm-roberta": 2}


class Transformer:
    """The embeddings and the lowest layers stay frozen. That saves time, and keeps the words
    and languages that training never shows aligned with the others."""

    def __init__(self, encoder: str, trained_share: float) -> None:
        config = json.loads((hub.locate(encoder) / "config.json").read_text("utf-8"))
        if config.get("model_type") not in _FIRST_POSITIONS:
            raise UpstanderError(f"`{encoder}` is not a BERT, RoBERTa or XLM-RoBERTa encoder")
        self.width: int = config["hidden_size"]
        self.weights: list[tf.Variable] = []
        """The weights that are trained."""
        self._encoder, self._heads = encoder, config["num_attention_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        words, positions, types = (
            hub.read_tensor(encoder, f"embeddings.{name}_embeddings.weight")
            for name in ("word", "position", "token_type")
        )
        positions = positions[_FIRST_POSITIONS[config["model_type"]] :] + types[0]
        self._words = tf.Variable(words, trainable=False)
        self._positions = tf.Variable(positions, trainable=False)
        self._norm = self._read("embeddings.LayerNorm", is_trained=False)
        depth = config["num_hidden_layers"]
        frozen = depth - round(depth * trained_share)
        self._layers = [self._read_layer(n, is_trained=n >= frozen) for n in range(depth)]

    def __call__(self, ids: Any) -> Any:
        """Returns the last layer's features, by text and position."""
        rows, length = tf.unstack(tf.shape(ids))
        embedded = tf.gather(self._words, tf.maximum(ids - SHIFT, 0)) + self._positions[:length]
        values = _normalize(tf.reshape(embedded, (-1, self.width)), *self._norm, self._epsilon)
        mask = tf.cast(ids == PADDING, tf.float32)[:, None, None] * MASKED_VALUE
        for layer in self._layers:
            attended = self._attend(values, mask, layer)
            values = self._add(values, attended, layer, "attention.output")
            kernel, bias = layer["intermediate.dense"]
            hidden = _gelu(_product(values, kernel), bias)
            values = self._add(values, hidden, layer, "output")
        return tf.reshape(values, (rows, length, self.width))

    def _attend(self, values: Any, mask: Any, layer: dict[str, Any]) -> Any:
        size, values = self.width // self._heads, tf.cast(values, tf.bfloat16)

        def by_head(name: str) -> Any:
            kernel, bias = layer[f"attention.self.{name}"]
            found = tf.cast(_product(values, kernel), tf.float32) + bias
            found = tf.reshape(found, (tf.shape(mask)[0], -1, self._heads, size))
            return tf.transpose(found, (0, 2, 1, 3))

        energy = tf.matmul(by_head("query"), by_head("key"), transpose_b=True)
        attended = tf.nn.softmax(energy * size**-0.5 + mask) @ by_head("value")
        return tf.reshape(tf.transpose(attended, (0, 2, 1, 3)), (-1, self.width))

    def _add(self, values: Any, found: Any, layer: dict[str, Any], name: str) -> Any:
        """Projects what a block found, adds it to the block's input, and normalizes the sum."""
        kernel, bias = layer[f"{name}.dense"]
        norm = (*layer[f"{name}.LayerNorm"], self._epsilon)
        return _add_and_normalize(values, _product(found, kernel), bias, *norm)

    def _read_layer(self, number: int, is_trained: bool) -> dict[str, Any]:
        names = (
            *(f"attention.self.{name}" for name in ("query", "key", "value")),
            *("attention.output.dense", "attention.output.LayerNorm"),
            *("intermediate.dense", "output.dense", "output.LayerNorm"),
        )
        return {name: self._read(f"encoder.layer.{number}.{name}", is_trained) for name in names}

    def _read(self, name: str, is_trained: bool) -> tuple[Any, Any]:
        weight, bias = (hub.read_tensor(self._encoder, f"{name}.{p}").T for p in ("weight", "bias"))
        if weight.ndim == 2 and not is_trained:
            weight = tf.cast(weight, tf.bfloat16)
        pair = tf.Variable(weight, trainable=is_trained), tf.Variable(bias, trainable=is_trained)
        if is_trained:
            self.weights += pair
        return pair


def _product(values: Any, kernel: Any) -> Any:
    return tf.cast(values, tf.bfloat16) @ tf.cast(kernel, tf.bfloat16)


def _fused(step: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles a step and its gradient with XLA. The gradient repeats the step, which is
    quicker than storing its intermediate values."""

    def gradient(upstream: Any, *inputs: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            found = step(*inputs)
        return tape.gradient(found, inputs, upstream)

    forward, backward = (
        tf.function(each, jit_compile=True, autograph=False, reduce_retracing=True)
        for each in (step, gradient)
    )
    run = tf.custom_gradient(lambda *x: (forward(*x), lambda upstream: backward(upstream, *x)))
    return lambda *inputs: run(*map(tf.convert_to_tensor, inputs))


def _normalize(values: Any, scale: Any, shift: Any, epsilon: Any) -> Any:
    centred = values - tf.reduce_mean(values, -1, keepdims=True)
    variance = tf.reduce_mean(tf.square(centred), -1, keepdims=True)
    return centred * tf.math.rsqrt(variance + epsilon) * scale + shift


@_fused
def _add_and_normalize(values: Any, found: Any, bias: Any, *norm: Any) -> Any:
    return _normalize(values + tf.cast(found, tf.float32) + bias, *norm)


@_fused
def _gelu(values: Any, bias: Any) -> Any:
    values = tf.cast(values, tf.float32) + bias
    return tf.cast(0.5 * values * (1 + tf.math.erf(values * 0.5**0.5)), tf.bfloat16)
