"""One camera's reading of each frame: its health, its zones and its lines."""

import time
from dataclasses import replace

from edgecount_runtime.analytics.health import Health, Status
from edgecount_runtime.analytics.ignoring import Ignored
from edgecount_runtime.analytics.lines import LineCounter
from edgecount_runtime.analytics.tracking import Tracker
from edgecount_runtime.analytics.waiting import WaitTimer
from edgecount_runtime.analytics.zones import Wait, ZoneReading
from edgecount_runtime.live.site import Camera
from edgecount_runtime.live.zone_meter import ZoneMeter
from edgecount_runtime.media.images import Frame
from edgecount_runtime.outputs.output import Reading
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import DensityResult


class CameraMeter:
    def __init__(self, camera: Camera, model: Predictor) -> None:
        self._camera, self._model = camera, model
        self._ignored, self._tracker = Ignored(camera.ignore, model.card), Tracker()
        self._zones = {zone.name: ZoneMeter(zone, camera, model) for zone in camera.zones}
        self._timers = {zone.name: WaitTimer(zone.polygon) for zone in camera.zones if zone.waiting}
        self._lines = {line.name: LineCounter(line) for line in camera.lines}
        self.interrupt()

    def interrupt(self) -> None:
        """Start afresh, as after an outage. The lines keep their totals, and the tracker goes by time."""
        camera = self._camera
        self._health = Health(camera.min_detail, camera.frozen_after, camera.still_after)
        self._reset_zones()

    def read(self, frame: Frame, number: int, seconds: float) -> Reading:
        reading = blank_reading(self._camera, self._health.check(frame, seconds))
        reading = replace(reading, picture=frame, frame=number, time=round(seconds, 3))
        if reading.status != "ok":
            self._reset_zones()
            return reading
        shown, size = self._ignored.hide(frame), frame.shape[1::-1]
        result = self._ignored.remove(self._model(shown), size)
        zones = {name: meter.read(shown, result, seconds) for name, meter in self._zones.items()}
        if not (self._camera.follows_people and isinstance(result, DensityResult)):
            return replace(reading, result=result, zones=zones)
        tracks = self._tracker.update(frame, result, seconds)
        for name, timer in self._timers.items():
            wait = timer.update(tracks, size, seconds)
            zones[name] = replace(zones[name], wait=wait if self._tracker.is_following else Wait())
        for counter in self._lines.values():
            counter.update(tracks, size)
        lines = {name: counter.totals for name, counter in self._lines.items()}
        return replace(reading, result=result, zones=zones, lines=lines, tracks=tracks)

    def _reset_zones(self) -> None:
        for meter in self._zones.values():
            meter.reset()


def blank_reading(camera: Camera, status: Status) -> Reading:
    """A reading, as of now, in which every zone is unknown."""
    return Reading(
        str(camera.source),
        camera=camera.name,
        live=camera.source.is_live,
        status=status,
        timestamp=time.time(),
        zones={zone.name: ZoneReading(wait=Wait() if zone.waiting else None) for zone in camera.zones},
    )
