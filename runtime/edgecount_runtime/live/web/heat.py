"""Where people have been over the last hours. It stays in memory."""

import math
import time
from collections import deque

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.analytics.zones import box_centres
from edgecount_runtime.outputs.output import Reading
from edgecount_runtime.results import DensityResult, DetectionResult

MAX_HOURS = 24

_ROWS, _COLUMNS = 48, 64
_SHEET_SECONDS = 900


class Heat:
    """Adds up one result a second, on a new sheet for each quarter of an hour."""

    def __init__(self) -> None:
        self._sheets = deque[tuple[float, NDArray[np.float32]]](maxlen=MAX_HOURS * 3600 // _SHEET_SECONDS + 1)
        self._added = -math.inf

    def add(self, reading: Reading) -> None:
        now = time.monotonic()
        seconds = now if reading.live else reading.time or 0
        if abs(seconds - self._added) < 1 or (people := _people(reading)) is None:
            return
        self._added = seconds
        if not self._sheets or now - self._sheets[-1][0] >= _SHEET_SECONDS:
            self._sheets.append((now, np.zeros((_ROWS, _COLUMNS), np.float32)))
        self._sheets[-1][1][:] += people

    @property
    def seconds(self) -> float | None:
        """How far it goes back."""
        return min(round(time.monotonic() - self._sheets[0][0]), MAX_HOURS * 3600) if self._sheets else None

    def total(self, hours: float) -> NDArray[np.float32]:
        """People summed over time, on a grid that evenly covers the picture."""
        oldest = time.monotonic() - 3600 * hours - _SHEET_SECONDS
        sheets = (sheet for start, sheet in self._sheets.copy() if start > oldest)
        return sum(sheets, np.zeros((_ROWS, _COLUMNS), np.float32))


def _people(reading: Reading) -> NDArray[np.floating] | None:
    if isinstance(reading.result, DensityResult):
        density = reading.result.density
        means = cv2.resize(density, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
        return np.asarray(means * (density.size / means.size), np.float32)
    if isinstance(reading.result, DetectionResult) and reading.picture is not None:
        (x, y), (height, width, _) = box_centres(reading.result).T, reading.picture.shape
        return np.histogram2d(y, x, (_ROWS, _COLUMNS), [(0, height), (0, width)])[0]
    return None
