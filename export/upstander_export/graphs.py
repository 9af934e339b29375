"""Constants and helpers for editing and saving ONNX graphs."""

from collections.abc import Callable
from typing import Any

import onnx
from google.protobuf.message import EncodeError
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from upstander.errors import UpstanderError
from upstander.model.prediction import Outputs

OUTPUT = Outputs._fields[0]
OPSET = 17
PLACEHOLDER_DOMAIN = "upstander"
"""The domain of the operations that a converter passes through for us to replace."""


def replace_nodes(
    model: onnx.ModelProto, op_type: str, rewrite: Callable[[onnx.NodeProto], list[onnx.NodeProto]]
) -> None:
    nodes: list[onnx.NodeProto] = []
    for node in model.graph.node:
        nodes += rewrite(node) if node.op_type == op_type else [node]
    del model.graph.node[:]
    model.graph.node.extend(nodes)


def remove_unused(model: onnx.ModelProto) -> None:
    """Removes the nodes and the constants that no output depends on."""
    graph = model.graph
    needed = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if needed.isdisjoint(graph.node[index].output):
            del graph.node[index]
        else:
            needed.update(graph.node[index].input)
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]


def constant(name: str, value: NDArray[Any]) -> onnx.NodeProto:
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(value))


def serialise(model: onnx.ModelProto) -> bytes:
    """Returns the model's bytes. Raises unless the graph is standard ONNX."""
    # A converter declares only the version that its nodes need. Ours may need a later one.
    others = [opset for opset in model.opset_import if opset.domain not in ("", PLACEHOLDER_DOMAIN)]
    del model.opset_import[:]
    model.opset_import.extend([helper.make_opsetid("", OPSET), *others])
    try:
        content: bytes = model.SerializeToString()
    except EncodeError as error:
        raise UpstanderError("the network is past the 2 GB that an ONNX file holds") from error
    onnx.checker.check_model(content)
    return content
