"""Where a camera's picture differs from what was last counted there."""

import cv2
import numpy as np

from edgecount_runtime.inference.cells import Cells, regridded
from edgecount_runtime.media.images import Frame, resize

DETAIL = 2
"""A thumbnail's pixels along a cell's side. Averaging so far takes out most noise, and keeps a small head."""
CHANGE, DIM_CHANGE, CONTRAST_SHARE = 12, 3, 0.25
"""A change is so many grey levels. In a dim picture it is a share of their standard deviation."""
FINE_NOISE, BROAD_NOISE = 6, 8
"""In a noisy picture it is so many times the noise's mean size: in a pixel, and in a mean of 4×4."""
MOST_BROAD_CHANGE = 1.5
"""When the camera moves, its scene passes for noise. So noise raises a mean's limit only so many times."""

_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Changes:
    """Each cell is compared with its own last count, and not with the last frame, so slow changes add up."""

    def __init__(self, frame: Frame, grid: tuple[int, ...]) -> None:
        self._grid = grid
        self._counted = self._thumbnail(frame).copy()  # a caller may fill the same array again
        contrast = float(cv2.meanStdDev(self._counted)[1].max())
        self._change = min(CHANGE, max(DIM_CHANGE, CONTRAST_SHARE * contrast))

    def take(self, frame: Frame) -> Cells:
        """The cells that must be counted again. From now on they are compared with this frame."""
        now, counted, least = self._thumbnail(frame), self._counted, self._change
        fine = cv2.max(_outside(now, counted), _outside(counted, now))
        changed = self._beyond(fine, max(least, FINE_NOISE * _noise(now, counted)))
        broad = [resize(one, *(max(1, side // 4) for side in one.shape[:2])) for one in (now, counted)]
        limit = min(max(least, BROAD_NOISE * _noise(*broad)), MOST_BROAD_CHANGE * least)
        changed |= self._beyond(cv2.absdiff(*broad), limit)
        cv2.copyTo(now, regridded(changed, now.shape[:2]).view(np.uint8), counted)
        return changed

    def _thumbnail(self, frame: Frame) -> Frame:
        return resize(frame, *(DETAIL * side for side in self._grid))

    def _beyond(self, difference: Frame, limit: float) -> Cells:
        return regridded(cv2.inRange(difference, np.zeros(3), np.full(3, limit, float)) == 0, self._grid)


def _outside(picture: Frame, other: Frame) -> Frame:
    """How far each pixel is from all that lie near its place in the other. A slight sway gives nothing."""
    darkest, brightest = cv2.erode(other, _NEIGHBOURS), cv2.dilate(other, _NEIGHBOURS)
    return cv2.max(cv2.subtract(picture, brightest), cv2.subtract(darkest, picture))


def _noise(picture: Frame, other: Frame) -> float:
    """The mean size of the noise in their difference, where it is quieter. A change of light is left out."""
    rows = np.s_[:: max(1, len(picture) // 12)]
    difference = np.subtract(picture[rows], other[rows], dtype=np.float32)
    rough = abs(difference - np.roll(difference, 2, axis=1))
    parts = np.sort(cv2.resize(rough, (8, 6), interpolation=cv2.INTER_AREA).max(axis=2), axis=None)
    return float(parts[len(parts) // 4] / np.sqrt(2))
