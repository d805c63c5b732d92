"""A network as an ONNX model that takes raw observations: the encoding is part of the graph."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from valuelab.envs.actions import ActionSet
from valuelab.export.network import Digit, PlainNetwork, categories

IR_VERSION, OPSET = 8, 17
INPUT, OUTPUT, ACTION = "observation", "q_values", "action"


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def numbers(self, places: ArrayLike) -> str:
        return self.apply("Gather", INPUT, self.constant(places, np.int64), axis=1)


def onnx_bytes(network: PlainNetwork, width: int, actions: ActionSet) -> bytes:
    graph, dense = _Graph(), len(network.dense)
    first, *later = network.layers
    terms, start = [graph.constant(first.bias)], dense
    if dense:
        weight = graph.constant(first.weight[:, :dense].T)
        terms.append(graph.apply("MatMul", graph.numbers(network.dense), weight))
    for group in network.groups:  # Multiplying by a one-hot vector is looking up a row.
        rows = graph.constant(first.weight[:, start : (start := start + categories(group))].T)
        terms.append(graph.apply("Gather", rows, _category(graph, group), axis=0))
    signal = graph.apply("Sum", *terms)
    for layer in later:
        signal = graph.apply("Gemm", graph.apply("Relu", signal), *map(graph.constant, layer), transB=1)
    graph.nodes[-1].output[0] = OUTPUT

    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])]
        for name, size in ((INPUT, width), (OUTPUT, len(network.layers[-1].bias)))
    )
    if not actions.is_discrete:
        best = graph.apply("ArgMax", OUTPUT, axis=1, keepdims=0)
        graph.apply("Gather", graph.constant(actions.table, actions.table.dtype), best, axis=0)
        graph.nodes[-1].output[0] = ACTION
        kind = helper.np_dtype_to_tensor_dtype(actions.table.dtype)
        outputs.append(helper.make_tensor_value_info(ACTION, kind, ["batch", *actions.shape]))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "action_values", inputs, outputs, graph.constants),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="valuelab",
        doc_string="From a batch of flattened observations, as the environment gives them, to action values.",
    )
    return bytes(model.SerializeToString())


def _category(graph: _Graph, group: list[Digit]) -> str:
    """[batch]. It is worked out in doubles, so that the edges of bins fall where they did in training."""
    places, low, scale, sizes = zip(*group, strict=True)
    strides = [math.prod(sizes[after:]) for after in range(1, len(sizes) + 1)]
    digits = graph.apply("Cast", graph.numbers(places), to=TensorProto.DOUBLE)
    for operator, operand in (("Sub", low), ("Mul", scale), ("Max", 0), ("Min", np.subtract(sizes, 1))):
        digits = graph.apply(operator, digits, graph.constant(operand, np.float64))
    whole = graph.apply("Cast", digits, to=TensorProto.INT64)  # None is negative, so this rounds down.
    return graph.apply("MatMul", whole, graph.constant(strides, np.int64))
