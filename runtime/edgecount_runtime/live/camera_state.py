"""What outlasts a camera's outages, and with a history its restarts: alerts and the lines' totals."""

import time
from dataclasses import replace
from datetime import date, tzinfo

from edgecount_runtime.analytics.alerts import Alerts
from edgecount_runtime.analytics.days import day_of
from edgecount_runtime.analytics.lines import Crossings
from edgecount_runtime.live.site import Camera
from edgecount_runtime.outputs.history.recorder import Recorder
from edgecount_runtime.outputs.output import Reading


class CameraState:
    def __init__(self, camera: Camera, zone: tzinfo | None = None, history: Recorder | None = None) -> None:
        self._zone, self._history = zone, history if camera.source.is_live else None
        raised = self._history.raised_alerts(camera.name) if self._history else set()
        self._alerts = Alerts(camera.name, camera.zones, camera.alert_after, raised)
        self._lines = {line.name: Crossings() for line in camera.lines}
        self._today: dict[str, Crossings] = {}
        self._day: date | None = None

    def complete(self, reading: Reading) -> Reading:
        """Add them to the camera's next reading."""
        before, self._lines = self._lines, reading.lines or self._lines
        if reading.live and self._lines:
            if (day := day_of(reading.timestamp, self._zone)) != self._day:  # also when the clock is set
                self._day = day
                self._today = self._history.crossings(reading.camera, day) if self._history else {}
            self._today = {
                name: self._today.get(name, Crossings()).plus(total.since(before[name]))
                for name, total in self._lines.items()
            }
        seconds = time.monotonic() if reading.live else reading.time or 0
        timestamp = round(reading.timestamp, 3)
        events = tuple(self._alerts.update(reading.status, reading.zones, seconds, timestamp))
        raised = self._alerts.raised
        zones = {name: replace(zone, alert=raised.get(name)) for name, zone in reading.zones.items()}
        return replace(
            reading, zones=zones, lines=self._lines, today=self._today, alert=raised[None], events=events
        )
