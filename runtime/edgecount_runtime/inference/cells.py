"""Sets of cells, on a grid that evenly covers a frame."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

Cells = NDArray[np.bool_]
Box = tuple[slice, slice]
"""Rows and columns."""


class Margin(NamedTuple):
    """In cells."""

    above: int
    below: int
    beside: int


def grown(cells: Cells, margin: Margin) -> Cells:
    kernel = np.ones((margin.above + margin.below + 1, 2 * margin.beside + 1), np.uint8)
    return cv2.dilate(cells.view(np.uint8), kernel, anchor=(margin.beside, margin.below)).view(bool)


def regridded(cells: Cells, grid: tuple[int, ...]) -> Cells:
    """The cells of another grid that hold any of these."""
    if grid[0] >= len(cells):
        return cv2.resize(cells.view(np.uint8), grid[::-1], interpolation=cv2.INTER_NEAREST).view(bool)
    rows, columns = np.divmod(np.flatnonzero(cells), cells.shape[1])
    coarse = np.zeros(grid, bool)
    coarse[rows * grid[0] // len(cells), columns * grid[1] // cells.shape[1]] = True
    return coarse
