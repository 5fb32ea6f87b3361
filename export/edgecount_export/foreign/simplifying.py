"""Running and simplifying a foreign graph with ONNX Runtime, and counting its cost."""

import copy
import math
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnx
import onnxruntime

from edgecount_export.errors import ConversionError
from edgecount_export.onnx_graph import LEVELS_NODE, nodes
from edgecount_runtime.engines.onnxruntime import PlainSession
from edgecount_runtime.errors import describe

Shape = Sequence[int | str]
"""A free length has a name."""

_LACKING = (
    r"([\w.:]+)\(-?\d+\) is not a registered|No Op registered for (\w+)|find an implementation for (\w+)"
)


def open_graph(model: onnx.ModelProto) -> PlainSession:
    with _naming_the_operator():
        return PlainSession(model.SerializeToString(), 1)


def simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """Work out constants and fold batch norms, with standard operators only. Each node gets a name."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    with tempfile.TemporaryDirectory() as scratch, _naming_the_operator():
        options.optimized_model_filepath = path = str(Path(scratch, "simple.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        simple = onnx.load(path, load_external_data=False)
    used = {"", *(node.domain for node in nodes(simple))}
    for opset in [opset for opset in simple.opset_import if opset.domain not in used]:
        simple.opset_import.remove(opset)
    for number, node in enumerate(simple.graph.node):
        node.name = node.name if node.name == LEVELS_NODE else f"{node.op_type}_{number}"
    return simple


def shape_of(value: onnx.ValueInfoProto) -> list[int | str]:
    return [dim.dim_value if dim.dim_value > 0 else "any" for dim in value.type.tensor_type.shape.dim]


def show(shape: Shape) -> str:
    return "×".join(map(str, shape)) or "1"


def channel_axis(shape: Shape) -> int | None:
    """1 or 3 for a batch of pictures; None for anything else."""
    axes = [axis for axis in (1, 3) if len(shape) == 4 and shape[axis] in (1, 3)]
    return axes[0] if len(axes) == 1 else None


def with_shapes(model: onnx.ModelProto, shapes: Mapping[str, Shape]) -> onnx.ModelProto:
    """A copy with these inputs' shapes. Those that it noted for other values may no longer hold."""
    model = copy.deepcopy(model)
    for value in model.graph.input:
        kind = value.type.tensor_type.elem_type
        value.CopyFrom(onnx.helper.make_tensor_value_info(value.name, kind, shapes[value.name]))
    for value in model.graph.output:
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")
    model.graph.ClearField("value_info")
    return model


def costs(simple: onnx.ModelProto) -> tuple[int, int]:
    """The parameters of a simplified graph of one size, and the MACs of its convolutions and products."""
    graph = onnx.shape_inference.infer_shapes(simple, data_prop=True).graph
    shapes = {
        value.name: [dim.dim_value for dim in value.type.tensor_type.shape.dim]
        for value in (*graph.input, *graph.value_info, *graph.output)
    } | {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    macs = 0
    for node in graph.node:
        if node.op_type in ("Conv", "ConvTranspose", "Gemm", "MatMul"):
            source, weights, result = (shapes.get(name) or [0] for name in (*node.input[:2], node.output[0]))
            if node.op_type.startswith("Conv"):
                macs += math.prod(result if node.op_type == "Conv" else source) * math.prod(weights[1:])
            else:
                macs += math.prod(result) * source[-1]
    stored = (tensor for tensor in graph.initializer if tensor.data_type != onnx.TensorProto.INT64)
    return sum(math.prod(tensor.dims) for tensor in stored), macs


@contextmanager
def _naming_the_operator() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # its errors share no other base
        if lacking := re.search(_LACKING, str(error)):
            raise ConversionError(f"ONNX Runtime lacks the operator {''.join(lacking.groups(''))}") from error
        cause = re.sub(r"^\[ONNXRuntimeError] : \d+ : \w+ : ", "", describe(error))
        raise ConversionError(f"ONNX Runtime cannot open it: {cause}") from error
