"""Replaces the arithmetic of each Keras layer normalisation with ONNX's own node.

Spelt out, it squares its inputs, which overflows half precision in BERT. The fused node works out
the mean and the variance in full precision, and is faster too.
"""

from collections import defaultdict

import onnx
from onnx import helper, numpy_helper

from upstander_export import graphs


def fuse_layer_norms(model: onnx.ModelProto) -> None:
    """Finds each normalisation by its Reciprocal node, which none of our other layers has.

    Keras writes `x * factor + (-mean * factor + beta)`, where `factor` is `gamma / sqrt(variance +
    epsilon)`.
    """
    links = _Links(model.graph)
    fused = [_fused(node, links) for node in model.graph.node if node.op_type == "Reciprocal"]
    if fused:
        by_output = {node.output[0]: node for node in fused}
        graphs.replace_nodes(model, "Add", lambda node: [by_output.get(node.output[0], node)])
        graphs.remove_unused(model)


class _Links:
    """Finds the node that makes a tensor, the nodes that use it, and the value of a constant."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self.maker = {name: node for node in graph.node for name in node.output}
        self.constants = {tensor.name: tensor for tensor in graph.initializer}
        self._users: defaultdict[str, list[onnx.NodeProto]] = defaultdict(list)
        for node in graph.node:
            for name in node.input:
                self._users[name].append(node)

    def users(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        return self._users[node.output[0]]

    def before_reshape(self, name: str) -> str:
        maker = self.maker.get(name)
        return str(maker.input[0]) if maker and maker.op_type == "Reshape" else name


def _fused(reciprocal: onnx.NodeProto, links: _Links) -> onnx.NodeProto:
    square_root = links.maker[reciprocal.input[0]]
    _, epsilon = links.maker[square_root.input[0]].input
    (factor,) = links.users(reciprocal)
    scaled_input, scaled_mean = sorted(
        links.users(factor), key=lambda node: links.maker[node.input[0]].op_type == "Neg"
    )
    (shift,) = links.users(scaled_mean)
    (result,) = links.users(shift)
    gamma, beta = (links.before_reshape(node.input[1]) for node in (factor, shift))
    return helper.make_node(
        "LayerNormalization",
        [scaled_input.input[0], gamma, beta],
        result.output,
        name=result.name,
        epsilon=numpy_helper.to_array(links.constants[epsilon]).item(),
    )
