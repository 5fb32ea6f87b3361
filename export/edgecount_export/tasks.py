"""What export knows of each task: the last step of its graph, and how its files are checked."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines import OUTPUT
from edgecount_runtime.inference.heads import SIZE
from edgecount_runtime.model.card import Precision, Task

if TYPE_CHECKING:
    from torch import Tensor

SMALLEST_OUTPUT = 0.01
"""Errors are a share of the largest output, or of this where a counter finds nobody."""
CROWD_SIDE = 128
"""Of the crowded pictures that are made for int8, for a network that takes any size."""
SPARSEST, DENSEST = 3, 30
"""Their people in 100×100 pixels."""
MIN_PEOPLE = 2
"""In a frame, on average. With fewer, a counter that finds nobody could pass its int8 check."""

Arrays = Sequence[NDArray[np.float32]]
"""One output, for each frame."""


class Check(NamedTuple):
    measure: str
    limit: float
    error: Callable[[Arrays, Arrays], float]


def crowd_counts(pictures: int, pixels: int) -> NDArray[np.float64]:
    return np.geomspace(SPARSEST, DENSEST, pictures) * pixels / 100**2


def largest_error(got: Arrays, wanted: Arrays) -> float:
    ours, theirs = np.concatenate(got, axis=None), np.concatenate(wanted, axis=None)
    return float(np.abs(ours - theirs).max(initial=0) / np.abs(theirs).max(initial=SMALLEST_OUTPUT))


def _score_shift(got: Arrays, wanted: Arrays) -> float:
    """The share of probability that moves to another level, averaged over frames."""
    return float(np.abs(np.subtract(got, wanted)).sum(axis=-1).mean() / 2)


def _count_shift(got: Arrays, wanted: Arrays) -> float:
    """How far the frames' counts move, as a share of their people, or of one for each frame."""
    ours, theirs = (np.array([density.sum() for density in outputs]) for outputs in (got, wanted))
    return float(np.abs(ours - theirs).mean() / max(theirs.mean(), 1))


def _size_shift(got: Arrays, wanted: Arrays) -> float:
    """Sizes are logarithms, so a small difference is a share of the size."""
    return float(np.abs(np.concatenate(got, axis=None) - np.concatenate(wanted, axis=None)).mean())


def _window_error(got: Arrays, wanted: Arrays) -> float:
    """How far each of a detector's better windows is from the nearest that the file gives.

    Rounding may reorder windows that all but tie, and change which are the last to be given.
    """
    errors = []
    for ours, theirs in zip(got, wanted, strict=True):
        better = theirs[: len(theirs) // 2, None]
        errors.append((np.abs(better - ours) / (1 + np.abs(better))).max(axis=2).min(axis=1))
    return float(np.max(errors))


class ExportTask(NamedTuple):
    checks: dict[Precision, dict[str, Check]]
    """For each precision that the task has, by the output's name."""
    finish: Callable[["Tensor"], "Tensor"] = lambda output: output
    """Turns the network's main output into the task's."""
    shows_people: Callable[[Arrays], bool] = lambda _: False
    """From the main output, for some frames."""


_EXACT = Check("largest error", 1e-4, largest_error)
TASKS: dict[Task, ExportTask] = {
    "level": ExportTask(
        {"fp32": {OUTPUT: _EXACT}, "int8": {OUTPUT: Check("mean score shift", 0.05, _score_shift)}},
        lambda logits: logits.softmax(dim=1),
        shows_people=lambda scores: any(map(np.argmax, scores)),
    ),
    "density": ExportTask(
        {
            "fp32": {OUTPUT: _EXACT, SIZE: _EXACT},
            "int8": {
                OUTPUT: Check("mean count shift", 0.05, _count_shift),
                SIZE: Check("mean size shift", 0.1, _size_shift),
            },
        },
        shows_people=lambda densities: fmean(map(np.sum, densities)) >= MIN_PEOPLE,
    ),
    "detection": ExportTask({"fp32": {OUTPUT: Check("largest error", 1e-4, _window_error)}}),
}
