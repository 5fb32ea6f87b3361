"""A zone's part of a frame's result, steadied so that its light does not flicker."""

import math
from functools import lru_cache, partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgecount_runtime.analytics.polygons import WHOLE_FRAME, contains, coverage, crop
from edgecount_runtime.live.readings import ZoneReading
from edgecount_runtime.live.site import Camera, Zone
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import level_index
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import DensityResult, DetectionResult, LevelResult, Result


class ZoneMeter:
    def __init__(self, zone: Zone, camera: Camera, model: Predictor) -> None:
        self._zone, self._camera, self._model = zone, camera, model
        self._coverage = lru_cache(8)(partial(coverage, zone.polygon))
        self.reset()

    def reset(self) -> None:
        """Forget the past: after a fault, it says nothing of the present."""
        self._mean: NDArray[np.float64] | None = None
        self._level: int | None = None
        self._seconds = self._changed = -math.inf

    def read(self, frame: Frame, result: Result, seconds: float) -> ZoneReading:
        match result:
            case DensityResult(density=density):
                return self._from_count(float(np.sum(density * self._coverage(*density.shape))), seconds)
            case DetectionResult(boxes=boxes):
                centres = np.array([(box.x1 + box.x2, box.y1 + box.y2) for box in boxes]).reshape(-1, 2) / 2
                return self._from_count(
                    contains(self._zone.polygon, centres / frame.shape[1::-1]).sum(), seconds
                )
            case LevelResult():
                if self._zone.polygon != WHOLE_FRAME:
                    result = self._model(crop(frame, self._zone.polygon))
                assert isinstance(result, LevelResult)
                return self._from_scores(list(result.scores.values()), seconds)

    def _from_count(self, measured: float, seconds: float) -> ZoneReading:
        count = max(0.0, float(self._smooth(measured, seconds)))
        thresholds = self._zone.thresholds or self._model.card.thresholds
        level = level_index(count, thresholds)
        if self._level is not None and level < self._level:
            level = min(self._level, level_index(count / (1 - self._camera.hysteresis), thresholds))
        per_m2 = round(count / self._zone.area, 4) if self._zone.area else None
        return ZoneReading(self._hold(level, seconds), round(count, 3), per_m2)

    def _from_scores(self, measured: list[float], seconds: float) -> ZoneReading:
        scores = self._smooth(measured, seconds)
        level = int(scores.argmax())
        if self._level is not None and scores[level] - scores[self._level] <= 2 * self._camera.hysteresis:
            level = self._level
        return ZoneReading(self._hold(level, seconds))

    def _smooth(self, measured: ArrayLike, seconds: float) -> NDArray[np.float64]:
        """An exponential mean over time, so that it does not depend on the rate."""
        mean = np.asarray(measured, np.float64)
        if self._mean is not None and self._camera.smoothing:
            mean = mean + (self._mean - mean) * math.exp((self._seconds - seconds) / self._camera.smoothing)
        self._mean, self._seconds = mean, seconds
        return mean

    def _hold(self, level: int, seconds: float) -> str:
        if self._level is None or (level != self._level and seconds - self._changed >= self._camera.hold):
            self._level, self._changed = level, seconds
        return self._model.card.labels[self._level]
