"""What the page shows: every camera's latest reading, and each zone's last minutes."""

import time
from collections import deque
from typing import Any

from edgecount_runtime.analytics.lines import Crossings
from edgecount_runtime.analytics.zones import ZoneReading
from edgecount_runtime.live.camera_meter import blank_reading
from edgecount_runtime.live.site import Camera
from edgecount_runtime.outputs.output import Reading

TREND_SECONDS = 300


class SiteState:
    """Entries are replaced whole, so the server's threads read them with no lock."""

    def __init__(self, cameras: list[Camera]) -> None:
        self._cameras = cameras
        self._latest = {camera.name: blank_reading(camera, "off") for camera in cameras}
        self._history: dict[str, deque[tuple[int, dict[str, ZoneReading]]]] = {
            camera.name: deque(maxlen=TREND_SECONDS) for camera in cameras
        }

    def update(self, reading: Reading) -> None:
        self._latest[reading.camera] = reading
        history, second = self._history[reading.camera], int(time.monotonic())
        if reading.status != "off" and (not history or history[-1][0] != second):
            history.append((second, reading.zones))

    def readings(self) -> list[Reading]:
        return list(self._latest.values())

    def summary(self) -> dict[str, Any]:
        """The content of `/state.json`."""
        return {"trend_seconds": TREND_SECONDS, "cameras": list(map(self._summary_of, self._cameras))}

    def _summary_of(self, camera: Camera) -> dict[str, Any]:
        reading = self._latest[camera.name]
        zones = [
            {"name": zone.name, "polygon": zone.polygon, "trend": self._trend(camera.name, zone.name)}
            | reading.zones[zone.name].fields()
            for zone in camera.zones
        ]
        totals = reading.today or reading.lines
        lines = [
            {"name": line.name, "points": line.points, **totals.get(line.name, Crossings()).fields()}
            for line in camera.lines
        ]
        state = {"name": camera.name, "status": reading.status, "picture": reading.picture is not None}
        return state | {"zones": zones, "lines": lines}

    def _trend(self, camera: str, zone: str) -> list[tuple[int, str, float | None]]:
        """A zone's recent readings, oldest first: the age in seconds, the level and the count."""
        now = int(time.monotonic())
        return [
            (now - second, zones[zone].level, zones[zone].count)
            for second, zones in self._history[camera].copy()
            if now - second < TREND_SECONDS
        ]
