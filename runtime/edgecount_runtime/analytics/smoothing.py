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


class WholeCount:
    """A count in whole people, which follows a large change at once and a slight one only if it lasts.

    The difference beyond rounding adds up, in person-seconds, until it passes a limit.
    """

    def __init__(self) -> None:
        self._shown: int | None = None
        self._sum = self._seconds = 0.0

    def __call__(self, count: float | None, seconds: float) -> int | None:
        elapsed, self._seconds = seconds - self._seconds, seconds
        if count is not None and self._shown is not None:
            # A larger crowd's count is noisier, so the allowance and the limit grow with it.
            excess = abs(count - self._shown) - (0.6 + 0.02 * self._shown)
            self._sum = max(0, self._sum + excess * elapsed)
            if self._sum < 0.5 + 0.1 * self._shown:
                return self._shown
        self._shown, self._sum = None if count is None else round(count), 0
        return self._shown
