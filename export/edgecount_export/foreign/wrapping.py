"""A user's graph between the steps that make it like ours: colours before it, the task's output after."""

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from edgecount_export.foreign.answer import Answer
from edgecount_export.foreign.network import Network
from edgecount_export.foreign.simplifying import simplified
from edgecount_export.onnx_graph import INPUT, LEVELS_NODE, drop_unused
from edgecount_runtime.engines import OUTPUT
from edgecount_runtime.model.card import LEVELS


class _Steps:
    """Nodes that each take the last one's result."""

    def __init__(self, graph: onnx.GraphProto, start: str) -> None:
        self._graph, self._last = graph, start
        self._nodes: list[onnx.NodeProto] = []

    def add(self, kind: str, *constants: ArrayLike, name: str = "", **attributes: Any) -> None:
        result = f"{self._last}_{kind}"
        names = [f"{result}_{number}" for number in range(len(constants))]
        for values, constant in zip(map(np.asarray, constants), names, strict=True):
            stored = values.astype(np.float32) if values.dtype.kind == "f" else values
            self._graph.initializer.append(numpy_helper.from_array(stored, constant))
        self._nodes.append(helper.make_node(kind, [self._last, *names], [result], name, **attributes))
        self._last = result

    def ending_in(self, name: str) -> list[onnx.NodeProto]:
        return [*self._nodes, helper.make_node("Identity", [self._last], [name])]


def wrap(network: Network, answer: Answer) -> onnx.ModelProto:
    """A graph like `graph.trace`'s: RGB in [0, 1] in, and `output` out."""
    model = onnx.compose.add_prefix(network.sized(network.size), "net/", rename_functions=False)
    graph = model.graph
    before, after = _Steps(graph, INPUT), _Steps(graph, graph.output[answer.position].name)
    matrix, offset = answer.description.from_rgb
    # The mean cannot go into the network's first kernel, whose padding would then be another colour.
    if offset.any() or not np.array_equal(matrix, np.eye(3)):
        before.add("Conv", matrix[:, :, None, None], offset, kernel_shape=[1, 1], group=1)
    if network.channels_last:
        before.add("Transpose", perm=[0, 2, 3, 1])
    opset = max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    shape = _to_levels(after, answer) if answer.description.task == "level" else _to_map(after, answer, opset)
    steps = [*before.ending_in(graph.input[0].name), *graph.node, *after.ending_in(OUTPUT)]
    for field in "node", "input", "output":
        graph.ClearField(field)
    graph.node.extend(steps)
    sides = (network.size or ("width", "height"))[::-1]
    graph.input.append(helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [1, 3, *sides]))
    graph.output.append(helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, shape))
    drop_unused(graph)
    return simplified(model)


def _to_levels(steps: _Steps, answer: Answer) -> list[int | str]:
    if len(answer.shape) != 2:
        steps.add("Reshape", [1, -1])
    if answer.are_logits:
        steps.add("Softmax", axis=1)
    if answer.description.labels != LEVELS:
        steps.add("MatMul", answer.description.to_levels, name=LEVELS_NODE)
    return [1, len(LEVELS)]


def _to_map(steps: _Steps, answer: Answer, opset: int) -> list[int | str]:
    if not answer.has_map:
        steps.add("Reshape", [1, 1, 1, 1])
    elif axes := list(range(4 - len(answer.shape))):
        if opset < 13:
            steps.add("Unsqueeze", axes=axes)
        else:
            steps.add("Unsqueeze", axes)
    elif answer.shape[1] > 1:
        steps.add("Transpose", perm=[0, 3, 1, 2])
    if answer.description.count_scale != 1:
        steps.add("Mul", 1 / answer.description.count_scale)
    return [1, 1, "rows", "columns"]
