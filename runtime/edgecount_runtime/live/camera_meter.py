"""One camera's reading of each frame: its health, its zones and its lines."""

import time
from dataclasses import replace

from edgecount_runtime.analytics.health import Health, Status
from edgecount_runtime.analytics.ignoring import Ignored
from edgecount_runtime.analytics.lines import Crossings, Line, LineCounter
from edgecount_runtime.analytics.tracking import Track, Tracker
from edgecount_runtime.analytics.waiting import WaitTimer
from edgecount_runtime.analytics.zones import Wait, Zone, ZoneReading
from edgecount_runtime.live.site import Camera, Layout
from edgecount_runtime.live.zone_meter import ZoneMeter
from edgecount_runtime.media.images import Frame
from edgecount_runtime.outputs.output import Reading
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import DensityResult
from edgecount_runtime.video_counter import VideoCounter


class _LineMeter:
    """A line's totals, which go on when it is moved."""

    def __init__(self, line: Line) -> None:
        self._line, self._counter, self._earlier = line, LineCounter(line), Crossings()

    def move(self, line: Line) -> None:
        if line != self._line:
            self._earlier = self._earlier.plus(self._counter.totals)
            self._line, self._counter = line, LineCounter(line)

    def read(self, tracks: list[Track], size: tuple[int, ...]) -> Crossings:
        self._counter.update(tracks, size)
        return self._earlier.plus(self._counter.totals)


class CameraMeter:
    def __init__(self, camera: Camera, model: Predictor) -> None:
        self._camera, self._model = camera, model
        self._counter, self._tracker = VideoCounter(model, camera.full_pass_every), Tracker()
        self._zones: dict[str, ZoneMeter] = {}
        self._timers: dict[str, WaitTimer] = {}
        self._lines: dict[str, _LineMeter] = {}
        """Also those that were removed, so that the total under one name never falls."""
        self._follow(camera.layout)
        self.interrupt()

    def interrupt(self) -> None:
        """Start afresh, as after an outage. The lines keep their totals, and the tracker goes by time."""
        camera = self._camera
        self._health = Health(camera.min_detail, camera.frozen_after, camera.still_after)
        self._reset_zones()

    def read(self, frame: Frame, number: int, seconds: float, key_age: float = 0) -> Reading:
        if (layout := self._camera.layout) is not self._layout:
            self._follow(layout)
        reading = blank_reading(self._camera, self._health.check(frame, seconds, key_age))
        reading = replace(reading, picture=frame, frame=number, time=round(seconds, 3))
        if reading.status != "ok":
            self._reset_zones()
            return reading
        shown, size = self._ignored.hide(frame), frame.shape[1::-1]
        result = self._ignored.remove(self._counter(shown, seconds), size)
        zones = {name: meter.read(shown, result, seconds) for name, meter in self._zones.items()}
        if not (layout.follows_people and isinstance(result, DensityResult)):
            return replace(reading, result=result, zones=zones)
        tracks = self._tracker.update(frame, result, seconds)
        for name, timer in self._timers.items():
            wait = timer.update(tracks, size, seconds)
            zones[name] = replace(zones[name], wait=wait if self._tracker.is_following else Wait())
        lines = {line.name: self._lines[line.name].read(tracks, size) for line in layout.lines}
        return replace(reading, result=result, zones=zones, lines=lines, tracks=tracks)

    def _follow(self, layout: Layout) -> None:
        """Take up a new layout. What it leaves as it was goes on undisturbed."""
        self._layout, self._ignored = layout, Ignored(layout.ignore, self._model.card)
        zones, timers = self._zones, self._timers
        self._zones, self._timers = {}, {}
        for zone in layout.zones:
            name = zone.name
            is_same = name in zones and zones[name].zone == zone
            self._zones[name] = zones[name] if is_same else ZoneMeter(zone, self._camera, self._model)
            if zone.waiting:
                is_in_place = name in timers and zones[name].zone.polygon == zone.polygon
                self._timers[name] = timers[name] if is_in_place else WaitTimer(zone.polygon)
        for line in layout.lines:
            self._lines.setdefault(line.name, _LineMeter(line)).move(line)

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
        zones={zone.name: blank_zone(zone) for zone in camera.zones},
    )


def blank_zone(zone: Zone) -> ZoneReading:
    return ZoneReading(wait=Wait() if zone.waiting else None)
