"""The one interface between the monitor and everything that it reports to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from prometheus_client import Metric

from edgecount_runtime.analytics.health import Status
from edgecount_runtime.analytics.zones import UNKNOWN, Zone, ZoneReading
from edgecount_runtime.media.images import Frame
from edgecount_runtime.outputs.records import Record


@dataclass(frozen=True, kw_only=True)
class Reading(Record):
    """The record that `predict` would give, with the camera's status and zones."""

    camera: str
    live: bool
    status: Status
    timestamp: float
    """When the frame was decoded, in seconds since 1970."""
    zones: dict[str, ZoneReading]
    picture: Frame | None = field(default=None, repr=False, compare=False)

    def fields(self, model: str, heads: bool = False) -> dict[str, Any]:
        fields = super().fields(model, heads) | ({} if self.result else {"level": UNKNOWN})
        zones = {name: vars(zone) for name, zone in self.zones.items()}
        timestamp = round(self.timestamp, 3)
        return fields | {"camera": self.camera, "timestamp": timestamp, "status": self.status, "zones": zones}


class CameraInfo(Protocol):
    """What an output may know of a camera before its first reading."""

    @property
    def name(self) -> str: ...

    @property
    def zones(self) -> Sequence[Zone]: ...

    @property
    def lifetime(self) -> float:
        """Seconds for which a reading holds."""


class Output(ABC):
    """Takes every camera's readings, one at a time. A camera's first and last have the status `off`."""

    @abstractmethod
    def send(self, reading: Reading) -> None:
        """Must not wait, since all cameras would."""

    def flush(self) -> bool:
        """Wait until what was sent is delivered. False if it cannot be."""
        return True

    def metrics(self) -> Iterable[Metric]:
        """What it adds to Prometheus's metrics."""
        return ()

    def close(self) -> None:  # noqa: B027 - most have nothing to close
        """Must not wait long, since the command is ending."""
