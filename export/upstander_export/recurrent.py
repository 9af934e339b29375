"""Recurrent layers as single ONNX nodes.

tf2onnx turns a masked LSTM into a Loop, which is up to eleven times slower than ONNX's own LSTM
node. So tf2onnx sees a stand-in operation in each such layer's place, and the stand-in is then
swapped for a node written from the layer's weights.
"""

from typing import Any

import keras
import numpy as np
import onnx
import tensorflow as tf
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from upstander.errors import UpstanderError

STAND_IN = "PyFunc"
STAND_IN_DOMAIN = "upstander"

_ONNX_GATE_ORDER = [0, 3, 1, 2]  # Keras keeps i, f, c, o; ONNX wants i, o, f, c.


def is_recurrent(layer: keras.Layer) -> bool:
    return isinstance(layer, keras.layers.RNN | keras.layers.Bidirectional)


class StandIn(keras.Layer):  # type: ignore[misc]
    """Has a recurrent layer's inputs and output shape. It is converted, and never run."""

    def __init__(self, width: int, name: str) -> None:
        super().__init__(name=name)
        self.width = width

    def call(self, features: Any, present: Any) -> Any:
        lengths = tf.reduce_sum(tf.cast(present, tf.int32), axis=1)
        (summary,) = tf.raw_ops.PyFunc(
            input=[features, lengths], token=self.name, Tout=[tf.float32]
        )
        summary.set_shape((None, self.width))
        return summary


def fuse(model: onnx.ModelProto, network: keras.Model) -> None:
    """Replaces every stand-in in the converted model."""
    nodes = []
    for node in model.graph.node:
        if node.op_type == STAND_IN:
            layer = network.get_layer(helper.get_node_attr_value(node, "token").decode())
            nodes += _lstm_nodes(layer, *node.input, *node.output)
        else:
            nodes.append(node)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    standard = [opset for opset in model.opset_import if opset.domain != STAND_IN_DOMAIN]
    del model.opset_import[:]
    model.opset_import.extend(standard)


def _lstm_nodes(layer: keras.Layer, features: str, lengths: str, summary: str) -> list[Any]:
    both_ways = isinstance(layer, keras.layers.Bidirectional)
    passes = [layer.forward_layer, layer.backward_layer] if both_ways else [layer]
    if not isinstance(passes[0], keras.layers.LSTM) or layer.return_sequences:
        raise UpstanderError(f"cannot export {layer.name}: only an LSTM's final state is supported")
    kernel, recurrent_kernel, bias = (
        np.stack([_reorder_gates(weights) for weights in directions])
        for directions in zip(*(each.get_weights() for each in passes), strict=True)
    )
    constants = {
        "W": kernel,
        "R": recurrent_kernel,
        "B": np.concatenate([bias, np.zeros_like(bias)], axis=1),  # Keras has no recurrent bias.
        "flat": np.array([0, -1], np.int64),
    }

    def own(name: str) -> str:
        return f"{layer.name}/{name}"

    return [
        *(
            helper.make_node("Constant", [], [own(name)], value=numpy_helper.from_array(value))
            for name, value in constants.items()
        ),
        helper.make_node("Transpose", [features], [own("by_step")], perm=[1, 0, 2]),
        helper.make_node(
            "LSTM",
            [own("by_step"), own("W"), own("R"), own("B"), lengths],
            ["", own("by_direction")],
            hidden_size=passes[0].units,
            direction="bidirectional" if both_ways else "forward",
        ),
        helper.make_node("Transpose", [own("by_direction")], [own("by_row")], perm=[1, 0, 2]),
        helper.make_node("Reshape", [own("by_row"), own("flat")], [summary]),
    ]


def _reorder_gates(weights: NDArray[np.float32]) -> NDArray[np.float32]:
    gates = np.split(weights.T, len(_ONNX_GATE_ORDER))
    return np.concatenate([gates[index] for index in _ONNX_GATE_ORDER])
