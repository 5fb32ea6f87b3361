"""One event when a zone is crowded or a camera fails, and one when that is over."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from edgecount_runtime.analytics.health import Status
from edgecount_runtime.analytics.zones import Zone, ZoneReading

ZONE_CLEAR_SECONDS = 5
"""How long a zone must be back within its limit, so that a count at the limit gives few events."""


class Event(NamedTuple):
    """The start or the end of an alert."""

    event: Literal["alert", "clear"]
    camera: str
    zone: str | None
    """None for the camera's own alert."""
    status: Status
    people: float | None
    timestamp: float

    def __str__(self) -> str:
        if self.zone is None:
            return f"{self.event}: {self.camera} is {self.status}"
        return f"{self.event}: {self.camera}: {self.zone} has {self.people:.0f} people"


class Alerts:
    """One camera's alerts. Each is known by its zone's name, or by None for the camera's own."""

    def __init__(
        self, camera: str, zones: Sequence[Zone], after: float, raised: Collection[str | None] = ()
    ) -> None:
        """`after` is the camera's own delay, in seconds. `raised` are left from an earlier run."""
        self._camera, self._after = camera, after
        self._zones = [zone for zone in zones if zone.alert_above is not None]
        self.raised = {name: name in raised for name in (None, *(zone.name for zone in self._zones))}
        self._differs_since: dict[str | None, float] = {}

    def update(
        self, status: Status, zones: Mapping[str, ZoneReading], seconds: float, timestamp: float
    ) -> Iterator[Event]:
        for name, is_bad, delay in self._conditions(status, zones):
            if is_bad is None or is_bad == self.raised[name]:
                self._differs_since.pop(name, None)
                continue
            self._differs_since[name] = since = min(self._differs_since.get(name, seconds), seconds)
            if seconds - since >= delay - 1e-6:
                self.raised[name] = is_bad
                del self._differs_since[name]
                people = None if name is None else zones[name].count
                yield Event("alert" if is_bad else "clear", self._camera, name, status, people, timestamp)

    def _conditions(
        self, status: Status, zones: Mapping[str, ZoneReading]
    ) -> Iterator[tuple[str | None, bool | None, float]]:
        """Each alert, whether its cause is there if that is known, and how long a change must last."""
        # These two have had their own wait, and no further reading may follow them.
        delay = 0 if status in ("lost", "stale") else self._after
        yield None, None if status == "off" else status != "ok", delay
        for zone in self._zones:
            count = zones[zone.name].count
            is_above = None if count is None else count >= (zone.alert_above or 0) + 0.5
            yield zone.name, is_above, zone.alert_after if is_above else ZONE_CLEAR_SECONDS
