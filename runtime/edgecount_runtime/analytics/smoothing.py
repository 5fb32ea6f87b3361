"""Steadying noisy results, so that a light does not flicker."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgecount_runtime.model.card import Thresholds, level_index


class MovingAverage:
    """An exponential mean over time, so that it does not depend on the rate."""

    def __init__(self, time_constant: float) -> None:
        self._time_constant, self._seconds = time_constant, 0.0
        self._mean: NDArray[np.float64] | None = None

    def __call__(self, measured: ArrayLike, seconds: float) -> NDArray[np.float64]:
        mean = np.asarray(measured, np.float64)
        if self._mean is not None and self._time_constant:
            mean = mean + (self._mean - mean) * math.exp((self._seconds - seconds) / self._time_constant)
        self._mean, self._seconds = mean, seconds
        return mean


class SteadyLevel:
    """A level's index, with hysteresis, and kept for at least `hold` seconds."""

    def __init__(self, hysteresis: float, hold: float) -> None:
        self._hysteresis, self._hold, self._changed = hysteresis, hold, 0.0
        self._level: int | None = None

    def of_count(self, count: float, thresholds: Thresholds, seconds: float) -> int:
        level = level_index(count, thresholds)
        if self._level is not None and level < self._level:
            level = min(self._level, level_index(count / (1 - self._hysteresis), thresholds))
        return self._held(level, seconds)

    def of_scores(self, scores: NDArray[np.float64], seconds: float) -> int:
        level = int(scores.argmax())
        if self._level is not None and scores[level] - scores[self._level] <= 2 * self._hysteresis:
            level = self._level
        return self._held(level, seconds)

    def _held(self, level: int, seconds: float) -> int:
        if self._level is None or (level != self._level and seconds - self._changed >= self._hold):
            self._level, self._changed = level, seconds
        return self._level
