"""The `zoom` input rule: count coarsely, and again at a larger scale only where it is crowded."""

from typing import Annotated

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines import OUTPUT, Outputs, Session
from edgecount_runtime.inference.tiling import Density, Tiles, run_in_tiles
from edgecount_runtime.media.images import Frame

SMALLEST_GAIN = 1.3
"""A scale that is less than so many times the last is not worth a pass."""


class Zoom(Tiles, frozen=True, tag="zoom"):
    """A frame is scaled to about width × height. Crowded parts are counted again, larger."""

    crowded: Annotated[float, msgspec.Meta(gt=0)]
    """People in 100×100 of the pixels that were fed, above which a part is looked at more closely."""
    enlarge: Annotated[float, msgspec.Meta(ge=1, le=4)] = 1
    """The most that a small frame is enlarged for the first look."""

    def first_scale(self, height: int, width: int) -> float:
        return min(self.enlarge, self.fitting_scale(height, width))

    def feed(self, run: Session, fitted: Frame) -> Outputs:
        size = fitted.shape[:2]
        # Enlarging adds no detail, but spreads tiny heads over more of the network's cells.
        largest = min(2 * self.enlarge, max(1, 2 * self.fitting_scale(*size)))
        return {OUTPUT: _count(run, fitted, self, self.first_scale(*size), largest)}


def _count(run: Session, frame: Frame, rule: Zoom, scale: float, largest: float) -> Density:
    density = run_in_tiles(run, frame, rule, scale)[OUTPUT]
    closer = min(2 * scale, largest)
    if closer < SMALLEST_GAIN * scale:
        return density
    # Far below its own scale a frame can hide people, so there a smaller crowd earns a closer look.
    trust = _trust_in_closer_look(density / min(1, 2 * scale) ** 2, rule)
    if not trust.any():
        return density
    cell = np.divide(frame.shape[:2], density.shape)
    for left, top, width, height in boxes_around(trust > 0, rule):
        start, stop = np.floor(cell * (top, left)), np.ceil(cell * (top + height, left + width))
        pixels = tuple(map(slice, start.astype(int), stop.astype(int)))
        finer = _count(run, frame[pixels], rule, closer, largest)
        pooled = pool(finer, width, height)
        cells = np.s_[top : top + height, left : left + width]
        density[cells] += trust[cells] * (pooled - density[cells])
        trust[cells] = 0  # boxes can overlap
    return density


def pool(density: Density, columns: int, rows: int) -> Density:
    """The same people on a coarser grid."""
    mean = cv2.resize(density, (columns, rows), interpolation=cv2.INTER_AREA)
    return np.asarray(mean * (density.size / columns / rows), np.float32)


def boxes_around(cells: NDArray[np.bool_], rule: Tiles) -> list[list[int]]:
    """A box around each group of cells and its surroundings, or one around all if that is no larger."""
    wanted = cv2.dilate(cells.astype(np.uint8), np.ones((rule.step // rule.cell + 1,) * 2, np.uint8))
    boxes, whole = cv2.connectedComponentsWithStats(wanted)[2][1:, :4], cv2.boundingRect(wanted)
    return boxes.tolist() if (boxes[:, 2] * boxes[:, 3]).sum() < whole[2] * whole[3] else [list(whole)]


def _trust_in_closer_look(density: Density, rule: Zoom) -> Density:
    """From 0 to 1. It rises with the crowding, so a count does not jump as a crowd grows."""
    side = 2 * rule.step // rule.cell + 1
    people = cv2.blur(density, (side, side)) * (100 / rule.cell) ** 2
    return np.asarray(np.clip(2 * (people / rule.crowded - 1), 0, 1), np.float32)
