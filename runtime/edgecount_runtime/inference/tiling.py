"""The `tiles` input rule: a frame of any size, in bounded memory."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines import Outputs, Session
from edgecount_runtime.inference.rule import Rule, Side
from edgecount_runtime.media.images import Frame, rescale, whole_steps

SLACK = 1.1
"""Stretching to whole steps may take a frame a little past the pixels that are fed whole."""

Density = NDArray[np.float32]
"""People in each cell of a grid that evenly covers the frame."""


class Tiles(Rule, frozen=True, tag="tiles"):
    """The frame keeps its scale. One with more pixels than width × height is fed in tiles."""

    step: Side
    """The network's largest stride. Sides are stretched to its nearest multiple."""
    cell: Side
    """The side, in pixels, of a cell of the output."""
    tile: Side
    """The longest side of a tile, with its margins."""
    margin: Side
    """How far a tile sees past the part that it counts."""

    def __post_init__(self) -> None:
        lengths = self.width, self.height, self.tile, self.margin
        if self.step % self.cell or any(length % self.step for length in lengths):
            raise ValueError("a tile and its margin must be whole steps, and a step whole cells")
        if self.tile <= 2 * self.margin:
            raise ValueError("a tile must be larger than its margins")

    def fitting_scale(self, height: int, width: int) -> float:
        """What gives a frame as many pixels as are fed whole."""
        return math.sqrt(self.width * self.height / (height * width))

    def input_size(self, height: int, width: int) -> tuple[int, int]:
        return whole_steps(height, self.step), whole_steps(width, self.step)

    def feed(self, run: Session, fitted: Frame) -> Outputs:
        return run_in_tiles(run, fitted, self)


class Span(NamedTuple):
    """A tile along one side of the frame, in pixels: what it is fed, and what it answers for."""

    fed: range
    kept: range


def run_in_tiles(run: Session, frame: Frame, rule: Tiles, scale: float = 1) -> Outputs:
    """Each of the network's maps, as rows × columns, for the whole frame at this scale."""
    frame = rescale(frame, scale, rule.step)
    height, width, _ = frame.shape
    maps = {name: np.empty((height // rule.cell, width // rule.cell), np.float32) for name in rule.outputs}
    for tile in _tiles(frame, rule):
        outputs = run(frame[tuple(_slice(span.fed) for span in tile)])
        kept = tuple(_slice(span.kept, rule.cell) for span in tile)
        inside = tuple(_slice(span.kept, rule.cell, span.fed.start) for span in tile)
        for name, whole in maps.items():
            whole[kept] = outputs[name][0, 0][inside]
    return maps


def _tiles(frame: Frame, rule: Tiles) -> Iterator[tuple[Span, Span]]:
    """Tiles of one size, so that an engine plans its memory once. Their kept parts cover the frame once."""
    height, width, _ = frame.shape
    whole = height * width <= SLACK * rule.height * rule.width
    longest = (height, width) if whole else (rule.tile, rule.tile)
    return product(_spans(height, longest[0], rule), _spans(width, longest[1], rule))


def _spans(length: int, longest: int, rule: Tiles) -> list[Span]:
    if length <= longest:
        return [Span(range(length), range(length))]
    steps, overlap = length // rule.step, 2 * rule.margin // rule.step
    count = math.ceil((steps - overlap) / (longest // rule.step - overlap))
    size = math.ceil((steps + overlap * (count - 1)) / count) * rule.step
    starts = [number * (length - size) // rule.step // (count - 1) * rule.step for number in range(count)]
    middles = [(before + size + after) // 2 // rule.cell * rule.cell for before, after in pairwise(starts)]
    kept = pairwise([0, *middles, length])
    return [Span(range(start, start + size), range(*ends)) for start, ends in zip(starts, kept, strict=True)]


def _slice(pixels: range, cell: int = 1, origin: int = 0) -> slice:
    return slice((pixels.start - origin) // cell, (pixels.stop - origin) // cell)
