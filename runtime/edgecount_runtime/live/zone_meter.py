"""One zone's readings: its part of each result, steadied."""

from edgecount_runtime.analytics.polygons import WHOLE_FRAME, crop
from edgecount_runtime.analytics.smoothing import MovingAverage, SteadyLevel
from edgecount_runtime.analytics.zones import Zone, ZoneCounter, ZoneReading
from edgecount_runtime.live.site import Camera
from edgecount_runtime.media.images import Frame
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import LevelResult, Result


class ZoneMeter:
    def __init__(self, zone: Zone, camera: Camera, model: Predictor) -> None:
        self.zone, self._camera, self._model = zone, camera, model
        self._count = ZoneCounter(zone.polygon)
        self.reset()

    def reset(self) -> None:
        """Forget earlier results, as after a fault."""
        self._average = MovingAverage(self._camera.smoothing)
        self._level = SteadyLevel(self._camera.hysteresis, self._camera.hold)

    def read(self, frame: Frame, result: Result, seconds: float) -> ZoneReading:
        zone, card = self.zone, self._model.card
        if isinstance(result, LevelResult):
            # A level cannot be split among zones, so the model looks at each zone alone.
            own = result if zone.polygon == WHOLE_FRAME else self._model(crop(frame, zone.polygon))
            assert isinstance(own, LevelResult)
            scores = self._average(list(own.scores.values()), seconds)
            return ZoneReading(card.labels[self._level.of_scores(scores, seconds)])
        count = max(0.0, float(self._average(self._count(result, frame.shape[1::-1]), seconds)))
        level = self._level.of_count(count, zone.levels or card.thresholds, seconds)
        per_m2 = round(count / zone.area, 4) if zone.area else None
        return ZoneReading(card.labels[level], round(count, 3), per_m2)
