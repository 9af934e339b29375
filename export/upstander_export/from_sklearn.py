"""Converts a scikit-learn model to ONNX: our graph from ids to TF-IDF, then skl2onnx's estimator.

skl2onnx's own vectoriser would split text differently, and cannot take n-grams within words.
"""

import warnings

import onnx
import skl2onnx
from onnx import compose, numpy_helper, parser
from skl2onnx.common.data_types import FloatTensorType

from upstander_export import graphs
from upstander_training.classical.model import TfidfModel

# It works on each id, not on the whole vocabulary, until the last step. And it works in doubles,
# as scikit-learn does: a tree can split between two neighbouring floats.
_TFIDF = """
tfidf (int32[texts, length] ids) => (float[texts, {width}] features)
<int64[1] width = {{{width}}}, int64[1] by_text = {{1}},
 double one = {{1}}, double tiny = {{1e-30}}>
{{
    texts = Shape <end = 1> (ids)
    dense_shape = Concat <axis = 0> (texts, width)
    zeros = ConstantOfShape (dense_shape)
    ids_shape = Shape (ids)
    ones = ConstantOfShape <value = float[1] {{1}}> (ids_shape)
    dense_counts = ScatterElements <axis = 1, reduction = "add"> (zeros, ids, ones)
    float_counts = GatherElements <axis = 1> (dense_counts, ids)
    counts = Cast <to = 11> (float_counts)

    log_counts = Log (counts)
    tf = Add (log_counts, one)
    own_idf = Gather (idf, ids)
    weights = Mul (tf, own_idf)

    squares = Mul (weights, weights)
    squares_counted_once = Div (squares, counts)
    total = ReduceSum (squares_counted_once, by_text)
    length = Sqrt (total)
    nonzero_length = Max (length, tiny)
    normalised = Div (weights, nonzero_length)
    rounded = Cast <to = 1> (normalised)
    features = ScatterElements <axis = 1> (zeros, ids, rounded)
}}
"""
_OUTPUTS = """
outputs (float[texts, classes] by_class) => (float[texts, labels] probabilities)
<int64[1] first = {{{first}}}, int64[1] end = {{{classes}}}, int64[1] class_axis = {{1}}>
{{
    probabilities = Slice (by_class, first, end, class_axis)
}}
"""


def convert(original: TfidfModel) -> onnx.ModelProto:
    idf = original.weighting.idf_
    model = _convert_estimator(original.estimator, len(idf))
    front = parser.parse_graph(_TFIDF.format(width=len(idf)))
    front.initializer.append(numpy_helper.from_array(idf, "idf"))
    classes = len(original.estimator.classes_)
    back = parser.parse_graph(_OUTPUTS.format(first=original.first_output, classes=classes))
    middle = compose.add_prefix_graph(model.graph, "estimator/")
    joined = compose.merge_graphs(front, middle, [("features", "estimator/features")])
    model.graph.CopyFrom(
        compose.merge_graphs(
            joined, back, [("estimator/probabilities", "by_class")], outputs=[graphs.OUTPUT]
        )
    )
    return model


def _convert_estimator(estimator: object, width: int) -> onnx.ModelProto:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # Meant for skl2onnx.
        model: onnx.ModelProto = skl2onnx.convert_sklearn(
            estimator,
            name="estimator",
            initial_types=[("features", FloatTensorType([None, width]))],
            options={id(estimator): {"zipmap": False}},
            target_opset=graphs.OPSET,
        )
    return model
