"""What outlasts a camera's outages, and with a history its restarts: alerts and the lines' totals."""

import time
from dataclasses import replace
from datetime import date, tzinfo

from edgecount_runtime.analytics.alerts import Alerts, Event
from edgecount_runtime.analytics.days import day_of
from edgecount_runtime.analytics.lines import Crossings
from edgecount_runtime.live.camera_meter import blank_zone
from edgecount_runtime.live.site import Camera
from edgecount_runtime.outputs.history.recorder import Recorder
from edgecount_runtime.outputs.output import Reading

_NONE = Crossings()


class CameraState:
    def __init__(self, camera: Camera, zone: tzinfo | None = None, history: Recorder | None = None) -> None:
        self._zone, self._history = zone, history if camera.source.is_live else None
        self._camera, self._layout = camera, camera.layout
        raised = self._history.raised_alerts(camera.name) if self._history else set()
        self._alerts = Alerts(camera.name, camera.zones, camera.alert_after, raised)
        self._lines: dict[str, Crossings] = {}
        self._today: dict[str, Crossings] = {}
        self._counts: dict[str | None, float] = {}
        """Each zone's last that was known."""
        self._day: date | None = None

    def complete(self, reading: Reading) -> Reading:
        """Add them to the camera's next reading, which may be from before its layout was changed."""
        timestamp = round(reading.timestamp, 3)
        ended = self._follow_layout(reading, timestamp)
        if reading.live and self._layout.lines and (day := day_of(timestamp, self._zone)) != self._day:
            self._day = day  # it also changes when the clock is set
            self._today = self._history.crossings(reading.camera, day) if self._history else {}
        for name, total in reading.lines.items():
            self._today[name] = self._today.get(name, _NONE).plus(total.since(self._lines.get(name, _NONE)))
            self._lines[name] = total
        lines, today = (
            {line.name: totals.get(line.name, _NONE) for line in self._layout.lines}
            for totals in (self._lines, self._today)
        )
        zones = {zone.name: reading.zones.get(zone.name) or blank_zone(zone) for zone in self._layout.zones}
        self._counts |= {name: zone.count for name, zone in zones.items() if zone.count is not None}
        seconds = time.monotonic() if reading.live else reading.time or 0
        events = *ended, *self._alerts.update(reading.status, zones, seconds, timestamp)
        raised = self._alerts.raised
        zones = {name: replace(zone, alert=raised.get(name)) for name, zone in zones.items()}
        reading = replace(reading, zones=zones, lines=lines, alert=raised[None], events=events)
        return replace(reading, today=today) if reading.live else reading

    def _follow_layout(self, reading: Reading, timestamp: float) -> list[Event]:
        """Gives the all-clears of the raised alerts that a new layout no longer has."""
        camera = self._camera
        if camera.layout is self._layout:
            return []
        self._layout, raised = camera.layout, [name for name, is_up in self._alerts.raised.items() if is_up]
        self._alerts = Alerts(camera.name, self._layout.zones, camera.alert_after, raised)
        gone = (name for name in raised if name not in self._alerts.raised)
        return [
            Event("clear", camera.name, name, reading.status, self._counts.get(name, 0), timestamp)
            for name in gone
        ]
