"""Running a graph's dense layers in int8.

ONNX Runtime's own dynamic quantiser takes one scale for a whole batch, so a text's answer depends
on its neighbours, and one outlying channel costs all the others their precision. Here each token
has its own scale, and each channel is first centred and evened out as in SmoothQuant (Xiao et al.
2023). The weights and the bias undo both.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from headstart.base.arrays import Array

# Without VNNI, x86 adds two products in 16 bits, which weights of a full 8 bits would overflow.
_WEIGHT_LEVELS, _INPUT_LEVELS, _ZERO = 63, 127, 128
_TINY = 1e-12
_RUNTIME_OPERATORS = "com.microsoft"


def quantise(path: Path, width: int, batches: Iterable[Mapping[str, Array]]) -> None:
    """In place. `batches` are inputs without padding, from which to learn each channel's range.

    Layers narrower than the encoder's `width`, such as adapters, cost little and stay exact.
    """
    model = onnx.load(path)
    graph = _Rewriter(model.graph)
    dense = [node for node in model.graph.node if graph.is_dense(node, width)]
    moments = _moments(path, list(dict.fromkeys(node.input[0] for node in dense)), batches)
    graph.rewrite(dense, moments)
    model.opset_import.append(helper.make_opsetid(_RUNTIME_OPERATORS, 1))
    path.unlink()  # an engine may still have the old file mapped
    onnx.save(model, path)


def _moments(
    path: Path, names: list[str], batches: Iterable[Mapping[str, Array]]
) -> dict[str, tuple[Array, Array]]:
    """Give the mean and the deviation of each channel of these tensors.

    They are appended to the file's outputs, so the caller must then replace it.
    """
    # Protobuf merges messages that follow one another. Serialising the whole model for the
    # session would take several more copies of its weights.
    outputs = onnx.GraphProto(output=[onnx.ValueInfoProto(name=name) for name in names])
    with path.open("ab") as file:
        file.write(onnx.ModelProto(graph=outputs).SerializeToString())
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    sums: dict[str, Any] = dict.fromkeys(names, 0)
    for inputs in batches:
        for name, found in zip(names, session.run(names, inputs), strict=True):
            tokens = found.reshape(-1, found.shape[-1])
            sums[name] += np.stack([(tokens**power).sum(axis=0, dtype=float) for power in range(3)])
    return {
        name: (total / size, np.sqrt(np.maximum(squares / size - (total / size) ** 2, 0)))
        for name, (size, total, squares) in sums.items()
    }


@dataclass(frozen=True)
class _Input:
    """A tensor is about `(levels - zero) * largest / _INPUT_LEVELS / factor + mean`."""

    levels: str
    largest: str
    mean: Array
    factor: Array


class _Rewriter:
    def __init__(self, graph: Any) -> None:
        self._graph, self._numbers = graph, count()
        self._nodes: list[Any] = []
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        # The exporter stores equal tensors once, and points to them.
        for node in graph.node:
            if node.op_type == "Identity" and node.input[0] in self._constants:
                self._constants[node.output[0]] = self._constants[node.input[0]]

    def is_dense(self, node: Any, width: int) -> bool:
        weight = self._constants.get(node.input[1]) if node.op_type == "MatMul" else None
        return weight is not None and len(weight.dims) == 2 and min(weight.dims) >= width

    def rewrite(self, dense: list[Any], moments: Mapping[str, tuple[Array, Array]]) -> None:
        readers = defaultdict(list)
        for node in self._graph.node:
            for name in node.input:
                readers[name].append(node)
        products, absorbed = {node.output[0] for node in dense}, set()
        inputs: dict[str, _Input] = {}
        for node in self._graph.node:
            if node.output[0] not in products:
                self._nodes += [node] * (node.output[0] not in absorbed)
                continue
            source, result, bias = node.input[0], node.output[0], np.zeros(1)
            if source not in inputs:
                weights = [self._array(one.input[1]) for one in dense if one.input[0] == source]
                inputs[source] = self._input(source, np.hstack(weights), *moments[source])
            after, *others = readers[result]
            biases = [name for name in after.input if name in self._constants]
            if after.op_type == "Add" and biases and not others:
                bias, result = self._array(biases[0]), after.output[0]
                absorbed.add(result)
            self._dense(inputs[source], self._array(node.input[1]), bias, result)
        self._keep_what_is_needed()

    def _input(self, source: str, weight: Array, mean: Array, deviation: Array) -> _Input:
        if len(weight) > weight.shape[1]:  # a wide input costs more to even out than that gains
            mean, factor = np.zeros_like(mean), np.ones_like(mean)
        else:
            deviation = np.maximum(deviation, 0.1 * np.median(deviation)) + _TINY
            factor = np.sqrt((np.sqrt((weight**2).mean(axis=1)) + _TINY) / deviation)
            centred = self._node("Sub", source, self._constant(mean))
            source = self._node("Mul", centred, self._constant(factor))
        highest, lowest = (self._node(end, source, axes=[-1]) for end in ("ReduceMax", "ReduceMin"))
        largest = self._node("Max", highest, self._node("Neg", lowest), self._constant(_TINY))
        step, zero = self._constant(1 / _INPUT_LEVELS), self._constant(_ZERO, np.uint8)
        levels = self._node("QuantizeLinear", self._node("Div", source, largest), step, zero)
        return _Input(levels, largest, mean, factor)

    def _dense(self, given: _Input, weight: Array, bias: Array, result: str) -> None:
        even = weight / given.factor[:, None]
        step = np.abs(even).max(axis=0) / _WEIGHT_LEVELS + _TINY
        product = self._node(
            "MatMulIntegerToFloat",
            given.levels,
            self._constant(np.rint(even / step), np.int8),
            self._constant(1 / _INPUT_LEVELS),
            self._constant(step),
            self._constant(_ZERO, np.uint8),
            domain=_RUNTIME_OPERATORS,
        )
        terms = [
            self._node("Mul", product, given.largest),
            self._constant(bias + given.mean @ weight),
        ]
        self._nodes.append(helper.make_node("Add", terms, [result]))

    def _keep_what_is_needed(self) -> None:
        graph, kept = self._graph, []
        needed = {output.name for output in graph.output}
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                kept.append(node)
        graph.ClearField("node")
        graph.node.extend(reversed(kept))
        # In place, as a new graph would be one more copy of the weights.
        for number in reversed(range(len(graph.initializer))):
            if graph.initializer[number].name not in needed:
                del graph.initializer[number]

    def _array(self, name: str) -> Array:
        return numpy_helper.to_array(self._constants[name])

    def _constant(self, value: Array | float, dtype: type = np.float32) -> str:
        name = f"int8_{next(self._numbers)}"
        self._graph.initializer.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"int8_{next(self._numbers)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name
