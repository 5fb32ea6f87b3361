"""What the page shows of one camera: its latest reading, its zones' last minutes, its trails and heat."""

import math
import time
from collections import deque
from datetime import tzinfo
from typing import Any

import numpy as np

from edgecount_runtime.analytics.days import local_time
from edgecount_runtime.analytics.lines import Crossings
from edgecount_runtime.analytics.tracking import Track, Tracker
from edgecount_runtime.analytics.zones import ZoneReading
from edgecount_runtime.live.camera_meter import blank_reading
from edgecount_runtime.live.site import Camera
from edgecount_runtime.live.web.heat import Heat
from edgecount_runtime.media.capture import DEFAULT_RATE
from edgecount_runtime.outputs.output import Reading
from edgecount_runtime.outputs.trails import Trails
from edgecount_runtime.results import DensityResult

TREND_SECONDS = 300
TRAIL_SECONDS = 8

_TRAIL_POINTS = 16
_WANTED_SECONDS = 5
"""Trails are kept for so long after they were last asked for."""


class CameraView:
    """One thread updates it. Its parts are replaced or copied whole, so the server's threads need no lock."""

    def __init__(self, camera: Camera, zone: tzinfo | None) -> None:
        self.camera, self._zone = camera, zone
        self.latest, self.heat = blank_reading(camera, "off"), Heat()
        self._since = self.latest.timestamp
        self._trend: deque[tuple[int, dict[str, ZoneReading]]] = deque(maxlen=TREND_SECONDS)
        self._tracker, self._trails = Tracker(), Trails(TRAIL_SECONDS)
        self._trails_asked = -math.inf

    def update(self, reading: Reading) -> None:
        statuses, now = {self.latest.status, reading.status}, time.monotonic()
        if len(statuses) > 1 and statuses & {"ok", "off"}:  # one fault that turns into another is one outage
            self._since = reading.timestamp
        self.latest = reading
        if reading.status == "ok" and not (self._trend and self._trend[-1][0] == int(now)):
            self._trend.append((int(now), reading.zones))
        self.heat.add(reading)
        if reading.status == "ok" and now - self._trails_asked < _WANTED_SECONDS:
            self._trails.add(self._tracks(reading), reading.time or 0)
        else:
            self._tracker, self._trails = Tracker(), Trails(TRAIL_SECONDS)

    def trails(self) -> list[list[list[float]]]:
        """The paths that heads have lately taken, as fractions of the picture."""
        self._trails_asked, picture = time.monotonic(), self.latest.picture
        if picture is None:
            return []
        paths = (path[:: -math.ceil(len(path) / _TRAIL_POINTS)] for path in self._trails.paths().values())
        return [np.divide(path[::-1], picture.shape[1::-1]).round(3).tolist() for path in paths]

    def state(self, trend_seconds: int) -> dict[str, Any]:
        """Its part of `state.json`. A zone or line that has just been drawn is not in the reading yet."""
        camera, reading, now = self.camera, self.latest, int(time.monotonic())
        recent = [
            (now - second, zones) for second, zones in self._trend.copy() if now - second < trend_seconds
        ]
        zones = [
            {"name": zone.name, "polygon": zone.polygon, "trend": _trend(zone.name, recent)}
            | reading.zones.get(zone.name, ZoneReading()).fields()
            for zone in camera.zones
        ]
        totals = reading.today or reading.lines
        lines = [
            {"name": line.name, "points": line.points, **totals.get(line.name, Crossings()).fields()}
            for line in camera.lines
        ]
        return {
            "name": camera.name,
            "live": reading.live,
            "status": reading.status,
            "since": local_time(int(self._since), self._zone).isoformat(),
            "error": reading.error and reading.error.removeprefix(f"{reading.source}: "),
            "age": round(time.time() - reading.timestamp, 1),
            "frame": reading.frame,
            "rate": reading.rate,
            "wanted_rate": camera.rate or (DEFAULT_RATE if reading.live else None),
            "overloaded": reading.overloaded,
            "picture": reading.picture is not None,
            "heat_seconds": self.heat.seconds,
            "zones": zones,
            "lines": lines,
            "ignore": camera.ignore,
        }

    def _tracks(self, reading: Reading) -> list[Track]:
        """A camera with no line yet follows nobody, and that is just when trails are needed."""
        result = reading.result
        if self.camera.follows_people or not isinstance(result, DensityResult) or result.head_rows is None:
            return reading.tracks
        assert reading.picture is not None
        return self._tracker.update(reading.picture, result, reading.time or 0)


def _trend(
    zone: str, recent: list[tuple[int, dict[str, ZoneReading]]]
) -> list[tuple[int, str, float | None]]:
    return [(age, zones[zone].level, zones[zone].count) for age, zones in recent if zone in zones]
