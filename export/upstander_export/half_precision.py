"""Converts a network to half precision, which a GPU runs several times faster."""

import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16


def convert(network: bytes) -> bytes:
    """Keeps the types of the inputs and outputs. The worker checks the scores on its own GPU."""
    half = convert_float_to_float16(onnx.load_from_string(network), keep_io_types=True)
    content: bytes = half.SerializeToString()
    return content
