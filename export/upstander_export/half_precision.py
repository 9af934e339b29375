"""A network in half precision, which a GPU runs several times faster."""

import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16


def convert(network: bytes) -> bytes:
    """Its inputs and outputs keep their types. The worker checks its scores on the GPU in use."""
    half = convert_float_to_float16(onnx.load_from_string(network), keep_io_types=True)
    content: bytes = half.SerializeToString()
    return content
