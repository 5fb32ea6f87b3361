"""Counting a frame of any size in bounded memory."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines import Session
from edgecount_runtime.media.images import Frame, rescale
from edgecount_runtime.model.card import Tiles

SLACK = 1.1
"""Stretching to whole steps may take a frame a little past the pixels that are fed whole."""

Density = NDArray[np.float32]
"""People in each cell of a grid that evenly covers the frame."""


class Span(NamedTuple):
    """A tile along one side of the frame, in pixels: what it is fed, and what it answers for."""

    fed: range
    kept: range


def count_in_tiles(run: Session, frame: Frame, rule: Tiles, scale: float = 1) -> Density:
    frame = rescale(frame, scale, rule.step)
    height, width, _ = frame.shape
    density = np.empty((height // rule.cell, width // rule.cell), np.float32)
    for tile in _tiles(frame, rule):
        _count_tile(run, frame, tile, rule.cell, density)
    return density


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


def _count_tile(run: Session, frame: Frame, tile: tuple[Span, Span], cell: int, density: Density) -> None:
    output = run(frame[tuple(_slice(span.fed) for span in tile)])[0, 0]
    inside = tuple(_slice(span.kept, cell, span.fed.start) for span in tile)
    density[tuple(_slice(span.kept, cell) for span in tile)] = output[inside]


def _slice(pixels: range, cell: int = 1, origin: int = 0) -> slice:
    return slice((pixels.start - origin) // cell, (pixels.stop - origin) // cell)
