"""Running an exported file and comparing it with what it should compute."""

import statistics
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from edgecount_export.errors import ShapeMismatchError, ValueMismatchError
from edgecount_export.tasks import TASKS, Check
from edgecount_runtime.engines import Outputs, Session
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card

if TYPE_CHECKING:
    from torch import nn


def reference(network: "nn.Module", card: Card, frames: Sequence[Frame]) -> list[Outputs]:
    """PyTorch's outputs for each frame."""
    import torch

    from edgecount_export import graph

    whole = graph.with_head(network, card)
    with torch.no_grad():
        given = [whole(graph.network_input(torch.from_numpy(frame[None]))) for frame in frames]
    return [dict(zip(card.input.outputs, map(torch.Tensor.numpy, outputs), strict=True)) for outputs in given]


def checks_for(card: Card) -> dict[str, Check]:
    """A check for each of the network's outputs."""
    return {name: TASKS[card.task].checks[card.precision][name] for name in card.input.outputs}


def compare(
    session: Session, frames: Sequence[Frame], wanted: Sequence[Outputs], checks: dict[str, Check]
) -> tuple[Check, float]:
    """If every output is within its limit, return the check that came nearest to it, and its error."""
    return compare_outputs([session(frame) for frame in frames], wanted, checks)


def compare_outputs(
    got: Sequence[Outputs], wanted: Sequence[Outputs], checks: dict[str, Check]
) -> tuple[Check, float]:
    errors = []
    for name, check in checks.items():
        for ours, theirs in zip(got, wanted, strict=True):
            if (shape := ours[name].shape if name in ours else None) != theirs[name].shape:
                raise ShapeMismatchError(
                    f"its {name} has shape {shape}, but the original's has {theirs[name].shape}"
                )
        error = check.error([outputs[name] for outputs in got], [outputs[name] for outputs in wanted])
        if not error < check.limit:  # so that NaN fails
            raise ValueMismatchError(
                f"its {name} differs from the original: {check.measure} {error:.2g}, limit {check.limit:g}"
            )
        errors.append((check, error))
    return nearest_limit(errors)


def nearest_limit(errors: Iterable[tuple[Check, float]]) -> tuple[Check, float]:
    return max(errors, key=lambda pair: pair[1] / pair[0].limit)


def latency_ms(session: Session, frame: Frame) -> float:
    """The median of 3 to 30 runs, in about a second."""
    times: list[float] = []
    while len(times) < 3 or (len(times) < 30 and sum(times) < 1):
        started = time.perf_counter()
        session(frame)
        times.append(time.perf_counter() - started)
    return statistics.median(times) * 1000
