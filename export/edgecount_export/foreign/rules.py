"""Finding how a counter that takes any size must be fed, by trying it."""

from collections.abc import Callable, Iterator

import numpy as np

from edgecount_export.foreign.description import DescriptionError
from edgecount_runtime.errors import EngineError
from edgecount_runtime.inference.tiling import Density, Tiles
from edgecount_runtime.inference.whole_frame import WholeFrame
from edgecount_runtime.media.images import Frame, whole_steps
from edgecount_runtime.media.synthetic import generated_frame

STEPS = 8, 16, 32, 64, 128, 14, 28, 56
WHOLE, TILE, MARGIN = (1024, 768), 1024, 128
TILING_ERROR = 0.01
"""The share of a map that may change when the frame is cut a margin away."""


def working_size(run: Callable[[Frame], object]) -> tuple[int, int]:
    """A small width and height that the network takes."""
    height, width, _ = next(_working_steps(run))[1].shape
    return width, height


def _working_steps(run: Callable[[Frame], object]) -> Iterator[tuple[int, Frame]]:
    """Each step that the network takes, with a frame whose sides are odd multiples of it."""
    errors = []
    for step in STEPS:
        steps = max(96 // step, 3) | 1
        frame = generated_frame(0, (steps + 2) * step, steps * step)
        try:
            run(frame)
        except EngineError as error:
            errors.append(error)
        else:
            yield step, frame
    if len(errors) == len(STEPS):
        raise DescriptionError(f"does not take any size, so --size must be one that it takes: {errors[0]}")


def find_rule(count: Callable[[Frame], Density]) -> Tiles | WholeFrame:
    """Tiles, which bound the memory, if they give what the whole frame gives."""
    steps = []
    for step, frame in _working_steps(count):
        steps.append(step)
        cells = count(frame).shape
        cell = len(frame) // cells[0]
        if cells == (1, 1):
            break
        if cell and step % cell == 0 and np.array_equal(np.multiply(cells, cell), frame.shape[:2]):
            width, height, tile, margin = (whole_steps(side, step) for side in (*WHOLE, TILE, MARGIN))
            tiles = Tiles(width, height, step, cell, tile, margin)
            return tiles if _sees_only_nearby(count, tiles, len(frame)) else WholeFrame(width, height, step)
    return WholeFrame(whole_steps(WHOLE[0], steps[0]), whole_steps(WHOLE[1], steps[0]), steps[0])


def _sees_only_nearby(count: Callable[[Frame], Density], rule: Tiles, height: int) -> bool:
    cut = (rule.margin // rule.step | 1) * rule.step
    frame = generated_frame(1, cut + 2 * rule.margin, height)
    frame[:, :cut] //= 4  # so that a network that pools over the frame notices the cut
    kept = np.s_[:, -rule.margin // rule.cell :]
    whole, part = count(frame)[kept], count(frame[:, cut:])[kept]
    return bool(np.abs(whole - part).sum() <= TILING_ERROR * np.abs(whole).sum())
