"""int8 scales for MNN's converter, in the JSON form of its `MNN_compression.proto`.

MNN cannot run a quantised ONNX graph, and its own quantiser crashes on some graphs or quantises
their last layer too. So the ranges are measured here.
"""

import copy
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

from edgecount_export import onnx_graph
from edgecount_runtime.media.images import Frame

WEIGHT_STEPS = 127
"""On each side of zero."""

Range = tuple[float, float]


def compression_params(model: onnx.ModelProto, frames: Sequence[Frame]) -> dict[str, Any]:
    readers = defaultdict(list)
    for node in model.graph.node:
        for name in node.input:
            readers[name].append(node)
    layers = []
    for node, kernel in onnx_graph.int8_convolutions(model.graph):
        # MNN fuses a ReLU or a ReLU6 into the convolution before it.
        after = readers[node.output[0]]
        last = after[0] if [reader.op_type for reader in after] in (["Relu"], ["Clip"]) else node
        layers.append((node.input[0], numpy_helper.to_array(kernel), last.output[0]))
    ranges = _measure(model, {name for source, _, result in layers for name in (source, result)}, frames)
    # On x86, MNN's int8 max pool compares offset bytes as signed ones, which is right only for one sign.
    # A ReLU after a sum, as in a ResNet, is wrong too unless the zero point is 0.
    sums = {node.output[0] for node in model.graph.node if node.op_type == "Add"}
    for node in model.graph.node:
        is_fragile = node.op_type == "MaxPool" or (node.op_type == "Relu" and node.input[0] in sums)
        if is_fragile and (ends := [name for name in (*node.input, *node.output) if name in ranges]):
            reach = max(abs(limit) for name in ends for limit in ranges[name])
            # The zero point must be 0 exactly. Of (-reach, reach) it would be a tie with -1.
            ranges |= dict.fromkeys([*node.input, *node.output], (-reach * 128 / 127, reach))
    # MNN joins int8 maps without rescaling them, so the parts take the range of the whole.
    for node in model.graph.node:
        if node.op_type == "Concat" and (known := [ranges[name] for name in node.input if name in ranges]):
            limits = [*known, ranges.get(node.output[0], known[0])]
            whole = min(low for low, _ in limits), max(high for _, high in limits)
            ranges |= {name: whole for name in (*node.input, *node.output) if len(known) == len(node.input)}
    described = [
        {
            "input": [_activation(source, ranges[source])],
            "weight": [_weights(result, kernel)],
            "output": [_activation(result, ranges[result])],
        }
        for source, kernel, result in layers
    ]
    return {"version": "0.0.0", "algo": [{"type": "QUANTIZE", "quant_params": {"layer": described}}]}


def _measure(model: onnx.ModelProto, names: set[str], frames: Sequence[Frame]) -> dict[str, Range]:
    """The lowest and highest value of each tensor, taking in zero."""
    probe = copy.deepcopy(model)
    inner = sorted(names - {onnx_graph.INPUT})
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner)
    session = onnxruntime.InferenceSession(probe.SerializeToString(), providers=["CPUExecutionProvider"])
    ranges = dict.fromkeys(inner, (0.0, 0.0))
    for frame in frames:
        for name, values in zip(
            inner, session.run(inner, {onnx_graph.INPUT: onnx_graph.planar(frame)}), strict=True
        ):
            ranges[name] = (
                min(ranges[name][0], float(values.min())),
                max(ranges[name][1], float(values.max())),
            )
    return ranges | {onnx_graph.INPUT: (0.0, 255.0)}


def _activation(name: str, limits: Range) -> dict[str, Any]:
    low, high = limits
    scale = max(high - low, 1e-6) / 255
    zero = round(-low / scale) - 128
    return {
        "name": name,
        "bits": 8,
        "scales": [scale],
        "zero_point": zero,
        "clamp_min": -128,
        "clamp_max": 127,
    }


def _weights(name: str, kernel: np.ndarray) -> dict[str, Any]:
    scales = np.maximum(np.abs(kernel).max(axis=(1, 2, 3)), 1e-12) / WEIGHT_STEPS
    return {
        "name": name,
        "bits": 8,
        "scales": scales.tolist(),
        "clamp_min": -WEIGHT_STEPS,
        "clamp_max": WEIGHT_STEPS,
    }
