"""What a camera and its zones read at one moment."""

import time
from dataclasses import dataclass
from typing import Literal, NamedTuple

from edgecount_runtime.live.site import Camera
from edgecount_runtime.media.images import Frame
from edgecount_runtime.results import Result

UNKNOWN = "unknown"

Status = Literal["ok", "covered", "frozen", "lost", "off"]
"""`off` is before the first frame, and after a file's or the command's end."""


@dataclass(frozen=True)
class ZoneReading:
    level: str = UNKNOWN
    count: float | None = None
    people_per_m2: float | None = None


class Reading(NamedTuple):
    camera: Camera
    status: Status
    timestamp: float
    """When the frame was decoded, in seconds since 1970."""
    zones: dict[str, ZoneReading]
    frame: Frame | None = None
    number: int | None = None
    seconds: float | None = None
    result: Result | None = None
    error: str | None = None


def camera_off(camera: Camera) -> Reading:
    """The reading, as of now, that knows nothing."""
    return Reading(camera, "off", time.time(), {zone.name: ZoneReading() for zone in camera.zones})
