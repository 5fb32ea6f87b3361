"""Counting a frame coarsely, and again at a larger scale only where it is crowded."""

import cv2
import numpy as np

from edgecount_runtime.engines import Session
from edgecount_runtime.inference.tiling import Density, count_in_tiles
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Zoom

SMALLEST_GAIN = 1.3
"""A scale that is less than so many times the last is not worth a pass."""


def count_with_zoom(run: Session, frame: Frame, rule: Zoom) -> Density:
    size = frame.shape[:2]
    # Enlarging adds no detail, but spreads tiny heads over more of the network's cells.
    largest = min(2 * rule.enlarge, max(1, 2 * rule.fitting_scale(*size)))
    return _count(run, frame, rule, rule.first_scale(*size), largest)


def _count(run: Session, frame: Frame, rule: Zoom, scale: float, largest: float) -> Density:
    density = count_in_tiles(run, frame, rule, scale)
    closer = min(2 * scale, largest)
    if closer < SMALLEST_GAIN * scale:
        return density
    # Far below its own scale a frame can hide people, so there a smaller crowd earns a closer look.
    trust = _trust_in_closer_look(density / min(1, 2 * scale) ** 2, rule)
    if not trust.any():
        return density
    cell = np.divide(frame.shape[:2], density.shape)
    for left, top, width, height in _crowded_boxes(trust, rule):
        start, stop = np.floor(cell * (top, left)), np.ceil(cell * (top + height, left + width))
        pixels = tuple(map(slice, start.astype(int), stop.astype(int)))
        finer = _count(run, frame[pixels], rule, closer, largest)
        pooled = cv2.resize(finer, (width, height), interpolation=cv2.INTER_AREA) * (
            finer.size / width / height
        )
        cells = np.s_[top : top + height, left : left + width]
        density[cells] += trust[cells] * (pooled - density[cells])
        trust[cells] = 0  # boxes can overlap
    return density


def _crowded_boxes(trust: Density, rule: Zoom) -> list[list[int]]:
    """A box around each crowded part and its surroundings, or one around all where that is no larger."""
    wanted = cv2.dilate((trust > 0).astype(np.uint8), np.ones((rule.step // rule.cell + 1,) * 2, np.uint8))
    boxes, whole = cv2.connectedComponentsWithStats(wanted)[2][1:, :4], cv2.boundingRect(wanted)
    return boxes.tolist() if (boxes[:, 2] * boxes[:, 3]).sum() < whole[2] * whole[3] else [list(whole)]


def _trust_in_closer_look(density: Density, rule: Zoom) -> Density:
    """From 0 to 1. It rises with the crowding, so a count does not jump as a crowd grows."""
    side = 2 * rule.step // rule.cell + 1
    people = cv2.blur(density, (side, side)) * (100 / rule.cell) ** 2
    return np.asarray(np.clip(2 * (people / rule.crowded - 1), 0, 1), np.float32)
