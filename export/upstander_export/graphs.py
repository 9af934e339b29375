"""What every exported graph has in common, and how one is edited."""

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
STAND_IN_DOMAIN = "upstander"
"""Of operations that a converter is told to pass through, and that are then replaced."""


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
    """Raises unless the graph is standard ONNX."""
    # A converter declares the oldest version that its own nodes need, which ours may outgrow.
    others = [opset for opset in model.opset_import if opset.domain not in ("", STAND_IN_DOMAIN)]
    del model.opset_import[:]
    model.opset_import.extend([helper.make_opsetid("", OPSET), *others])
    try:
        content: bytes = model.SerializeToString()
    except EncodeError as error:
        raise UpstanderError("the network is past the 2 GB that an ONNX file holds") from error
    onnx.checker.check_model(content)
    return content
