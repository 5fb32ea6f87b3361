"""The one interface between the monitor and everything that it reports to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from edgecount_runtime.analytics.alerts import Event
from edgecount_runtime.analytics.health import Status
from edgecount_runtime.analytics.lines import Crossings, Line
from edgecount_runtime.analytics.polygons import Polygon
from edgecount_runtime.analytics.tracking import Track
from edgecount_runtime.analytics.zones import UNKNOWN, Zone, ZoneReading
from edgecount_runtime.media.images import Frame
from edgecount_runtime.outputs.records import Record

if TYPE_CHECKING:  # the Python API works without the `live` extra
    from prometheus_client import Metric

MAX_WAITING_EVENTS = 1000
"""For an output that cannot deliver them just now."""
MAX_READING_GAP = 20
"""Seconds: twice the gap at the lowest rate. More is missing video, a suspended machine or a reset clock."""


@dataclass(frozen=True, kw_only=True)
class Reading(Record):
    """The record that `predict` would give, with the camera's status, zones, lines and alerts."""

    camera: str
    live: bool
    status: Status
    timestamp: float
    """When the frame was decoded, in seconds since 1970."""
    zones: dict[str, ZoneReading]
    lines: dict[str, Crossings] = field(default_factory=dict)
    """The totals since the start."""
    today: dict[str, Crossings] = field(default_factory=dict)
    """A live camera's totals since the site's midnight."""
    alert: bool = False
    """The camera's own alert is raised."""
    rate: float | None = None
    """Frames a second that a live camera has lately had counted."""
    overloaded: bool = False
    """This machine cannot count as many frames as the camera's `rate` asks for."""
    events: tuple[Event, ...] = ()
    tracks: list[Track] = field(default_factory=list, repr=False, compare=False)
    picture: Frame | None = field(default=None, repr=False, compare=False)

    def fields(self, model: str, heads: bool = False) -> dict[str, Any]:
        fields = super().fields(model, heads) | ({} if self.result else {"level": UNKNOWN})
        zones = {name: zone.fields() for name, zone in self.zones.items()}
        timestamp = round(self.timestamp, 3)
        fields |= {"camera": self.camera, "timestamp": timestamp, "status": self.status, "zones": zones}
        optional = {
            "lines": {name: line.fields() for name, line in self.lines.items()},
            "today": {name: line.fields() for name, line in self.today.items()},
            "events": [event._asdict() for event in self.events],
            "overloaded": self.overloaded,
        }
        return fields | {key: value for key, value in optional.items() if value}


def known_seconds(before: Reading, reading: Reading, elapsed: float) -> float:
    """How much of the time between a camera's two readings was counted."""
    is_known = before.status == reading.status == "ok" and 0 < elapsed <= MAX_READING_GAP
    return elapsed if is_known else 0


class CameraInfo(Protocol):
    """What an output may know of a camera before its first reading."""

    @property
    def name(self) -> str: ...

    @property
    def zones(self) -> Sequence[Zone]: ...

    @property
    def lines(self) -> Sequence[Line]: ...

    @property
    def ignore(self) -> Sequence[Polygon]: ...

    @property
    def follows_people(self) -> bool: ...

    @property
    def lifetime(self) -> float:
        """Seconds for which a reading holds."""


class Output(ABC):
    """Takes every camera's readings, one at a time. A camera's first and last have the status `off`."""

    @abstractmethod
    def send(self, reading: Reading) -> None:
        """Must not wait, since all cameras would."""

    def redraw(self) -> None:  # noqa: B027 - most go by the readings alone
        """A camera's zones or lines have changed. The next reading has the new ones."""

    def flush(self) -> bool:
        """Wait until what was sent is delivered. False if it cannot be."""
        return True

    def metrics(self) -> Iterable["Metric"]:
        """What it adds to Prometheus's metrics."""
        return ()

    def close(self) -> None:  # noqa: B027 - most have nothing to close
        """Must not wait long, since the command is ending."""
