"""A camera with lines and waiting times, and the cost of each of its frames.

The arm64 image runs this file under QEMU, on arrays of frames.
"""

import copy
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgecount_bench.runners.worker import instruction_clock
from edgecount_runtime.analytics.lines import Line
from edgecount_runtime.analytics.zones import Zone
from edgecount_runtime.engines import Outputs
from edgecount_runtime.live.flow import Flow
from edgecount_runtime.loading import load_predictor
from edgecount_runtime.media.images import Frame
from edgecount_runtime.outputs.output import Reading
from edgecount_runtime.predictor import Predictor

RATE = 7
LINES = 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8
"""Upright lines, at these shares of the width."""
ZONES = (0, 0.5), (0.25, 0.75), (0.5, 1)
"""Upright strips, between these shares of the width."""


class Cost(NamedTuple):
    pixels: int
    """Fed to the network."""
    instructions: int


def costed_readings(
    model: Predictor,
    frames: Iterable[tuple[Frame, float]],
    settings: Mapping[str, float],
    clock: Callable[[], int] = int,
    lines: Iterable[float] = LINES,
    zones: Iterable[tuple[float, float]] = ZONES,
) -> Iterator[tuple[Reading, Cost]]:
    """For frames and their times."""
    fed: list[int] = []

    def run(pixels: Frame) -> Outputs:
        fed.append(pixels.size // 3)
        return model.session(pixels)

    watched = copy.copy(model)
    watched.session = run
    flow = Flow(
        watched,
        [Line(f"{x}", ((x, 1), (x, 0))) for x in lines],
        [Zone(f"{a}", ((a, 0), (b, 0), (b, 1), (a, 1)), waiting=True) for a, b in zones],
        **settings,
    )
    for frame, seconds in frames:
        fed.clear()
        start = clock()
        reading = flow.update(frame, seconds)
        cost = Cost(sum(fed), clock() - start)
        yield replace(reading, picture=None), cost


def _measure(model_path: Path, stretches: Iterable[Path]) -> Iterator[list[Cost]]:
    cv2.setNumThreads(1)
    model, clock = load_predictor(model_path, threads=1), instruction_clock()
    np.median([0.5])  # its first call imports a module, which is no frame's cost
    for path in stretches:
        frames = ((frame, number / RATE) for number, frame in enumerate(np.load(path)))
        yield [cost for _, cost in costed_readings(model, frames, {}, clock, lines=[0.5], zones=[(0, 1)])]


if __name__ == "__main__":
    out, model_file, *arrays = map(Path, sys.argv[1:])
    out.write_text(json.dumps(list(_measure(model_file, arrays))))
