"""The present state of every camera, for the page and the metrics."""

import time
from collections import Counter, deque

from edgecount_runtime.live.readings import Reading, ZoneReading, camera_off
from edgecount_runtime.live.site import Camera

TREND_SECONDS = 300


class Board:
    """Each camera's entries are written by one thread and replaced whole, so readers need no lock."""

    def __init__(self, cameras: list[Camera]) -> None:
        self.latest = {camera.name: camera_off(camera) for camera in cameras}
        self.frames = Counter({camera.name: 0 for camera in cameras})
        self._history: dict[str, deque[tuple[int, dict[str, ZoneReading]]]] = {
            camera.name: deque(maxlen=TREND_SECONDS) for camera in cameras
        }

    def update(self, reading: Reading) -> None:
        name, second = reading.camera.name, int(time.monotonic())
        self.latest[name] = reading
        self.frames[name] += reading.frame is not None
        history = self._history[name]
        if not history or history[-1][0] != second:
            history.append((second, reading.zones))

    def trend(self, camera: str, zone: str) -> list[tuple[int, str, float | None]]:
        """A zone's recent readings, oldest first: the age in seconds, the level and the count."""
        now = int(time.monotonic())
        return [
            (now - second, zones[zone].level, zones[zone].count)
            for second, zones in self._history[camera].copy()
            if now - second < TREND_SECONDS
        ]
