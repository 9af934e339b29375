"""Keras to ONNX, through tf2onnx."""

import logging
from typing import Any

import keras
import onnx
import tensorflow as tf
import tf2onnx

from upstander_export import recurrent

_OPSET = 17


def to_onnx(network: keras.Model) -> bytes:
    """A graph from `ids`, of any batch size and length, to label probabilities."""
    logging.getLogger("tf2onnx").setLevel(logging.ERROR)  # It warns that stand-ins are opaque.
    convertible = keras.models.clone_model(
        network, clone_function=lambda layer: layer, call_function=_call_or_stand_in
    )
    signature = [tf.TensorSpec((None, None), tf.int32, name="ids")]
    model, _ = tf2onnx.convert.from_function(
        tf.function(lambda ids: {"probabilities": convertible(ids, training=False)}),
        input_signature=signature,
        opset=_OPSET,
        custom_ops={recurrent.STAND_IN: recurrent.STAND_IN_DOMAIN},
    )
    recurrent.fuse(model, network)
    onnx.checker.check_model(model)
    return bytes(model.SerializeToString())


def _call_or_stand_in(layer: keras.Layer, *args: Any, **kwargs: Any) -> Any:
    if recurrent.is_recurrent(layer):
        return recurrent.StandIn(layer.output.shape[-1], layer.name)(*args, kwargs["mask"])
    return layer(*args, **kwargs)
