"""Where heads merge, tracks carry the density: what crosses a line is then the density's own motion."""

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.analytics.tracking.rows import Rows
from edgecount_runtime.inference.tiling import Density

REACH, CROWD = 4, 8
"""A crowd is so many people within so many sides of a head, each way."""


def people_of(rows: Rows, density: Density, size: tuple[int, int]) -> NDArray[np.float64]:
    """For each track, 1; or in a crowd, its share of the people around it."""
    places, reach = rows["place"], REACH * rows["size"]
    is_near, edges = np.ones((len(rows), len(rows)), bool), []
    for at, length, cells in zip((places.imag, places.real), size[::-1], density.shape, strict=True):
        cell, half = at * cells / length, reach * cells / length
        first, last = np.floor(cell - half).clip(0, cells), np.ceil(cell + half).clip(0, cells)
        is_near &= (first[:, None] <= cell) & (cell <= last[:, None])
        edges += [first.astype(np.intp), last.astype(np.intp)]
    top, bottom, left, right = edges
    sums = cv2.integral(density, sdepth=cv2.CV_64F)
    people = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
    return np.where(people < CROWD, 1, people / np.maximum(is_near.sum(axis=1), 1))
