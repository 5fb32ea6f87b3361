"""Writing .onnx files, in fp32 and int8."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnxruntime import quantization

from edgecount_export import onnx_graph
from edgecount_export.rounding import with_rounded_kernels
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card
from edgecount_runtime.model.file import envelope

WEIGHT_STEPS = 64
"""On each side of zero, with the quantiser's `reduce_range`."""


def write(tuned: onnx.ModelProto, card: Card, calibration: Sequence[Frame] | None, path: Path) -> None:
    tuned = onnx_graph.for_any_size(tuned, card)
    model = _quantise(tuned, calibration, path) if calibration else onnx_graph.with_pixel_input(tuned)
    helper.set_model_props(model, {"edgecount": envelope(card)})
    onnx.save(model, path)


def write_stock(plain: onnx.ModelProto, card: Card, path: Path) -> None:
    onnx.save(onnx_graph.for_any_size(plain, card), path)


class _Frames(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, frames: Sequence[Frame], channels: int) -> None:
        self._frames, self._padding = iter(frames), ((0, 0), (0, channels - 3), (0, 0), (0, 0))

    def get_next(self) -> dict[str, np.ndarray] | None:
        frame = next(self._frames, None)
        if frame is None:
            return None
        return {onnx_graph.INPUT: np.pad(onnx_graph.planar(frame), self._padding)}


def _quantise(tuned: onnx.ModelProto, frames: Sequence[Frame], scratch: Path) -> onnx.ModelProto:
    model = with_rounded_kernels(tuned, WEIGHT_STEPS)
    channels = model.graph.input[0].type.tensor_type.shape.dim[1]
    # The fast int8 kernels need channels in fours. The fourth gets zero weights; the runtime feeds BGRA.
    if kernel := onnx_graph.first_kernel(model.graph):
        onnx_graph.set_values(kernel, np.pad(numpy_helper.to_array(kernel), ((0, 0), (0, 1), (0, 0), (0, 0))))
        channels.dim_value = 4
    exact = [{"scale": np.array(1, np.float32), "zero_point": np.array(0, np.uint8)}]
    logging.disable(logging.WARNING)  # it advises pre-processing, which `onnx_graph.tune` has done
    try:
        quantization.quantize_static(
            model,
            scratch,
            _Frames(frames, channels.dim_value),
            # Fused operators run as fast as QDQ pairs do, and load in half the time.
            quant_format=quantization.QuantFormat.QOperator,
            per_channel=True,
            # With full 8-bit weights, sums saturate on x86 CPUs without VNNI.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            nodes_to_exclude=onnx_graph.head_nodes(model.graph),
            extra_options={"TensorQuantOverrides": {onnx_graph.INPUT: exact}},
        )
    finally:
        logging.disable(logging.NOTSET)
    model = onnx.load(scratch)
    # Pixels already are the quantised input.
    (quantiser,) = (
        node for node in model.graph.node if onnx_graph.INPUT in node.input and node.op_type != "Shape"
    )
    quantised = quantiser.output[0]
    model.graph.node.remove(quantiser)
    onnx_graph.rename_input(model.graph, quantised)
    onnx_graph.take_pixels(model.graph)
    model.graph.node[0].output[0] = quantised
    onnx_graph.drop_unused(model.graph)
    return model
