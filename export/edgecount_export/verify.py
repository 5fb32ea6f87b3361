"""Running an exported file and comparing it with what it should compute."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from edgecount_export import graph
from edgecount_export.errors import ShapeMismatchError, ValueMismatchError
from edgecount_runtime.engines import Session
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card, Task

SMALLEST_OUTPUT = 0.01
"""Errors are a share of the largest output, or of this where a counter finds nobody."""

Outputs = Sequence[NDArray[np.float32]]
"""One for each frame."""


class Check(NamedTuple):
    measure: str
    limit: float
    error: Callable[[Outputs, Outputs], float]


def _largest_error(got: Outputs, wanted: Outputs) -> float:
    ours, theirs = np.concatenate(got, axis=None), np.concatenate(wanted, axis=None)
    return float(np.abs(ours - theirs).max() / max(np.abs(theirs).max(), SMALLEST_OUTPUT))


def _score_shift(got: Outputs, wanted: Outputs) -> float:
    """The share of probability that moves to another level, averaged over frames."""
    return float(np.abs(np.subtract(got, wanted)).sum(axis=-1).mean() / 2)


def _count_shift(got: Outputs, wanted: Outputs) -> float:
    """How far the frames' counts move, as a share of their people, or of one for each frame."""
    ours, theirs = (np.array([density.sum() for density in outputs]) for outputs in (got, wanted))
    return float(np.abs(ours - theirs).mean() / max(theirs.mean(), 1))


def _window_error(got: Outputs, wanted: Outputs) -> float:
    """How far each of a detector's better windows is from the nearest that the file gives.

    Rounding may reorder windows that all but tie, and change which are the last to be given.
    """
    errors = []
    for ours, theirs in zip(got, wanted, strict=True):
        better = theirs[: len(theirs) // 2, None]
        errors.append((np.abs(better - ours) / (1 + np.abs(better))).max(axis=2).min(axis=1))
    return float(np.max(errors))


FP32_CHECK = Check("largest error", 1e-4, _largest_error)
DETECTOR_CHECK = Check("largest error", 1e-4, _window_error)
INT8_CHECK_OF_TASK: dict[Task, Check] = {
    "level": Check("mean score shift", 0.05, _score_shift),
    "density": Check("mean count shift", 0.05, _count_shift),
}


def check_for(card: Card) -> Check:
    if card.task == "detection":
        return DETECTOR_CHECK
    return FP32_CHECK if card.precision == "fp32" else INT8_CHECK_OF_TASK[card.task]


@torch.no_grad()
def reference(network: nn.Module, card: Card, frames: Sequence[Frame]) -> Outputs:
    """PyTorch's outputs."""
    whole = graph.with_head(network, card)
    return [whole(graph.network_input(torch.from_numpy(frame[None]))).numpy() for frame in frames]


def compare(session: Session, frames: Sequence[Frame], wanted: Outputs, check: Check) -> float:
    """Return the error if it is within the check's limit."""
    got = [session(frame) for frame in frames]
    for ours, theirs in zip(got, wanted, strict=True):
        if ours.shape != theirs.shape:
            raise ShapeMismatchError(f"its output has shape {ours.shape}, but PyTorch's has {theirs.shape}")
    error = check.error(got, wanted)
    if not error < check.limit:  # so that NaN fails
        raise ValueMismatchError(
            f"it differs from PyTorch: {check.measure} {error:.2g}, limit {check.limit:g}"
        )
    return error


def latency_ms(session: Session, frame: Frame) -> float:
    """The median of 3 to 30 runs, in about a second."""
    times: list[float] = []
    while len(times) < 3 or (len(times) < 30 and sum(times) < 1):
        started = time.perf_counter()
        session(frame)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000
