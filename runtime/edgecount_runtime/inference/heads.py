"""From a counter's maps to heads."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.inference.tiling import Density

SIZE, HEADS = "size", "heads"
"""Outputs: a network's map of the heads' log side, in the pixels that were fed; a rule's rows of heads."""
FAINT_HEADS = "faint_heads"
"""A rule's rows of peaks that are too faint to count. Over several frames, a tracker can use them."""

Heads = NDArray[np.float32]
"""Rows of x, y, size and mass: how many people the map holds there. A sure head has 1."""

FAINTEST_PEAK = 0.004
"""People in a cell."""
SEPARATION = 0.4
"""Two peaks that are nearer than this share of a head's side are one head."""
REACH = 0.7
"""How far from its peak a head's mass may lie, as a share of its side."""


def find_heads(density: Density, log_size: Density, cell: int) -> Heads:
    """A row for each peak of the map, in pixels. Each cell's mass goes to the nearest peak."""
    # The faint cells are most of a frame, and hold next to nobody.
    cells = np.flatnonzero(density > FAINTEST_PEAK / 4)
    mass, side = density.ravel()[cells], np.exp(log_size.ravel()[cells].clip(0, 6)) / cell
    peaks = _peaks(density, cells, np.rint(SEPARATION * side).clip(1, None))
    if not len(peaks):
        return np.empty((0, 4), np.float32)
    is_not_peak = np.ones(density.shape, np.uint8)
    is_not_peak.ravel()[cells[peaks]] = 0
    distance, nearest = cv2.distanceTransformWithLabels(is_not_peak, cv2.DIST_L2, 5)
    owner = nearest.ravel()[cells].astype(np.intp)
    reach = np.zeros(owner.max() + 1)
    reach[owner[peaks]] = np.maximum(REACH * side[peaks], 1.5)
    mass = mass * (distance.ravel()[cells] <= reach[owner])
    rows, columns = np.divmod(cells, density.shape[1])
    *sums, total = (np.bincount(owner, mass * values)[1:] for values in (columns + 0.5, rows + 0.5, side, 1))
    return np.column_stack([*(cell * values / total for values in sums), total]).astype(np.float32)


def _peaks(density: Density, cells: NDArray[np.intp], radius: Density) -> NDArray[np.intp]:
    """The positions in `cells` of those that are the highest within their own radius."""
    values = density.ravel()[cells]
    highest: cv2.typing.MatLike = density
    peaks = np.flatnonzero(values > FAINTEST_PEAK)
    grown = 0
    while len(peaks) and grown < radius[peaks].max():
        highest, grown = cv2.dilate(highest, np.ones((3, 3), np.uint8)), grown + 1
        peaks = peaks[(radius[peaks] < grown) | (values[peaks] >= highest.ravel()[cells[peaks]])]
    return peaks
