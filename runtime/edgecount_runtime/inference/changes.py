"""Where a camera's picture differs from what was last counted there."""

from typing import NamedTuple, Self

import cv2
import numpy as np

from edgecount_runtime.inference.cells import Cells, Margin, grown, regridded
from edgecount_runtime.media.images import Frame, resize

DETAIL = 2
"""A thumbnail's pixels along a cell's side. Averaging so far takes out most noise, and keeps a small head."""
CHANGE, DIM_CHANGE, CONTRAST_SHARE = 12, 3, 0.25
"""A change is so many grey levels. In a dim picture it is a share of their standard deviation."""
FINE_NOISE, BROAD_NOISE = 6, 8
"""In a noisy picture it is so many times the noise's mean size: in a pixel, and in a mean of 4×4."""
MOST_BROAD_CHANGE = 1.5
"""When the camera moves, its scene passes for noise. So noise raises a mean's limit only so many times."""
SURROUNDINGS, RECHECK_SECONDS = Margin(10, 10, 10), 1
"""What a doubtful head depends on: a thing may be taken for one only while people stand around it."""

_NEIGHBOURS = np.ones((3, 3), np.uint8)


class Changed(NamedTuple):
    since_counted: Cells
    since_full_pass: Cells
    """Not those that are again as they were, as when someone has passed."""
    rechecked: Cells
    """Doubtful ones, with their surroundings."""


class _Thumbnail(NamedTuple):
    pixels: Frame
    darkest: Frame
    """Of each pixel and its neighbours."""
    brightest: Frame
    means: Frame

    @classmethod
    def of(cls, pixels: Frame) -> Self:
        means = resize(pixels, *(max(1, side // 4) for side in pixels.shape[:2]))
        return cls(pixels, cv2.erode(pixels, _NEIGHBOURS), cv2.dilate(pixels, _NEIGHBOURS), means)

    def outside(self, other: Self) -> Frame:
        """How far each pixel is from all that lie near it in the other. A slight sway gives nothing."""
        return cv2.max(cv2.subtract(self.pixels, other.brightest), cv2.subtract(other.darkest, self.pixels))


class Changes:
    """Each cell is compared with its own last count, and not with the last frame, so slow changes add up."""

    def __init__(self, frame: Frame, seconds: float, grid: tuple[int, ...]) -> None:
        """`frame` has had a full pass."""
        self._grid, self._rechecked = grid, seconds
        self._passed = self._counted = _Thumbnail.of(self._shrunk(frame).copy())  # its array may be reused
        contrast = float(cv2.meanStdDev(self._passed.pixels)[1].max())
        self._change = min(CHANGE, max(DIM_CHANGE, CONTRAST_SHARE * contrast))

    def take(self, frame: Frame, seconds: float, doubtful: Cells) -> Changed | None:
        """None if nothing has changed. Cells that have are compared with this frame from now on.

        Now and then, `doubtful` cells count as changed if their surroundings have.
        """
        now, counted, least = _Thumbnail.of(self._shrunk(frame)), self._counted, self._change
        limits = (
            max(least, FINE_NOISE * _noise(now.pixels, counted.pixels)),
            min(max(least, BROAD_NOISE * _noise(now.means, counted.means)), MOST_BROAD_CHANGE * least),
        )
        changed = self._differing(now, counted, limits)
        is_due = doubtful.any() and seconds - self._rechecked >= RECHECK_SECONDS
        if not (changed.any() or is_due):
            return None
        since_full_pass = self._differing(now, self._passed, limits)
        unsettled = doubtful & grown(since_full_pass, SURROUNDINGS)
        if is_due:
            changed, self._rechecked = changed | unsettled, seconds
        if not changed.any():
            return None
        mask = regridded(changed, now.pixels.shape[:2]).view(np.uint8)
        self._counted = _Thumbnail.of(cv2.copyTo(now.pixels, mask, counted.pixels.copy()))
        return Changed(changed, since_full_pass | unsettled, grown(unsettled & is_due, SURROUNDINGS))

    def _shrunk(self, frame: Frame) -> Frame:
        return resize(frame, *(DETAIL * side for side in self._grid))

    def _differing(self, one: _Thumbnail, other: _Thumbnail, limits: tuple[float, float]) -> Cells:
        differences = cv2.max(one.outside(other), other.outside(one)), cv2.absdiff(one.means, other.means)
        fine, broad = (
            regridded(cv2.inRange(difference, np.zeros(3), np.full(3, limit, float)) == 0, self._grid)
            for difference, limit in zip(differences, limits, strict=True)
        )
        return fine | broad


def _noise(picture: Frame, other: Frame) -> float:
    """The mean size of the noise in their difference, where it is quieter. A change of light is left out."""
    rows = np.s_[:: max(1, len(picture) // 12)]
    difference = np.subtract(picture[rows], other[rows], dtype=np.float32)
    rough = abs(difference - np.roll(difference, 2, axis=1))
    parts = np.sort(cv2.resize(rough, (8, 6), interpolation=cv2.INTER_AREA).max(axis=2), axis=None)
    return float(parts[len(parts) // 4] / np.sqrt(2))
