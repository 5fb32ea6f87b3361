"""Rounding kernels for int8 so that their errors cancel."""

import copy

import numpy as np
import onnx
from onnx import numpy_helper

from edgecount_export import onnx_graph


def with_rounded_kernels(tuned: onnx.ModelProto, steps: int) -> onnx.ModelProto:
    """Move the kernels that int8 takes onto its grid, of so many steps up to each filter's largest weight.

    A convolution's inputs are mostly positive and alike nearby, so the rounding errors of a filter
    add up to a shift in its output, and in the end to a bias in every count. Here they cancel within
    each input channel, and then across them. The quantiser finds nothing left to round.
    """
    model = copy.deepcopy(tuned)
    for _, kernel in onnx_graph.int8_convolutions(model.graph):
        onnx_graph.set_values(kernel, round_kernel(numpy_helper.to_array(kernel), steps))
    return model


def round_kernel(kernel: np.ndarray, steps: int) -> np.ndarray:
    weights = kernel.reshape(*kernel.shape[:2], -1).astype(np.float64)
    step = np.maximum(np.abs(weights).max(axis=(1, 2), keepdims=True), 1e-12) / steps
    exact = (weights / step).round(6)  # so that the largest is whole, and stays as it is
    sums = exact.sum(axis=-1)
    channel_sums = _round_to_total(sums, sums.sum(axis=-1).round())
    return np.asarray(_round_to_total(exact, channel_sums) * step).reshape(kernel.shape)


def _round_to_total(values: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Whole numbers that add up to `totals` along the last axis. The largest remainders go up."""
    low = np.floor(values)
    rank = (low - values).argsort(axis=-1).argsort(axis=-1)
    return np.asarray(low + (rank < (totals - low.sum(axis=-1))[..., None]))
