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
from edgecount_runtime.card import Card, Task
from edgecount_runtime.engines import Session
from edgecount_runtime.images import Frame

Outputs = NDArray[np.float32]
"""One output for each frame, stacked."""


class Check(NamedTuple):
    measure: str
    limit: float
    error: Callable[[Outputs, Outputs], float]


def _largest_error(got: Outputs, wanted: Outputs) -> float:
    return float(np.abs(got - wanted).max() / max(np.abs(wanted).max(), np.finfo(np.float32).tiny))


def _score_shift(got: Outputs, wanted: Outputs) -> float:
    """The share of probability that moves to another level, averaged over frames."""
    return float(np.abs(got - wanted).sum(axis=-1).mean() / 2)


FP32_CHECK = Check("largest error", 1e-4, _largest_error)
INT8_CHECK_OF_TASK: dict[Task, Check] = {"level": Check("mean score shift", 0.05, _score_shift)}


def check_for(card: Card) -> Check:
    return FP32_CHECK if card.precision == "fp32" else INT8_CHECK_OF_TASK[card.task]


@torch.no_grad()
def reference(network: nn.Module, card: Card, frames: Sequence[Frame]) -> Outputs:
    """PyTorch's outputs."""
    whole = graph.with_head(network, card)
    return np.stack([whole(graph.network_input(torch.from_numpy(frame[None]))).numpy() for frame in frames])


def compare(session: Session, frames: Sequence[Frame], wanted: Outputs, check: Check) -> float:
    """Return the error if it is within the check's limit."""
    got = np.stack([session(frame) for frame in frames])
    if got.shape != wanted.shape:
        raise ShapeMismatchError(
            f"its output has shape {got.shape[1:]}, but PyTorch's has {wanted.shape[1:]}"
        )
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
