"""A zone of a picture, and its part of a frame's result."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from edgecount_runtime.analytics.polygons import (
    WHOLE_FRAME,
    CheckedPolygon,
    Polygon,
    check_polygon,
    contains,
    coverage,
)
from edgecount_runtime.model.card import Thresholds
from edgecount_runtime.results import DensityResult, DetectionResult
from edgecount_runtime.settings import Seconds, Table

UNKNOWN = "unknown"
ALERT_SECONDS = 10

Name = Annotated[str, Meta(min_length=1, max_length=64)]


class Zone(Table):
    """A part of the picture whose people are counted.

    Args:
        name: Any text.
        polygon: Its corners `(x, y)`, as fractions of the picture's width and height.
        thresholds: The counts at which `medium` and `high` start; or one, at which `high` starts.
        area: Its floor in square metres.
        waiting: Whether to time the people in it.
        alert_above: An alert is raised when it holds more people than this, ...
        alert_after: ... for so many seconds.

    Example:
        >>> Zone("queue", [(0, 0), (0.4, 0), (0.4, 1), (0, 1)], waiting=True, alert_above=6)
    """

    name: Name
    polygon: CheckedPolygon = WHOLE_FRAME
    thresholds: int | tuple[int, ...] | None = None
    area: Annotated[float, Meta(ge=0.01, le=1e7)] | None = None
    waiting: bool = False
    alert_above: Annotated[int, Meta(ge=0, le=10**6)] | None = None
    alert_after: Seconds = ALERT_SECONDS

    def __post_init__(self) -> None:
        check_polygon("polygon", self.polygon)
        if isinstance(self.thresholds, int):
            self.thresholds = (self.thresholds,)
        match self.thresholds:
            case None:
                pass
            case [high] if high > 0:
                pass
            case [medium, high] if are_rising((medium, high)):
                pass
            case _:
                raise ValueError("thresholds: must be one count or two rising ones, such as [10, 20]")
        if self.alert_above is None and self.alert_after != ALERT_SECONDS:
            raise ValueError("alert_after: needs alert_above")

    @property
    def levels(self) -> Thresholds | None:
        """Where `medium` and `high` start. With one threshold, `medium` is never reached."""
        return (self.thresholds[0], self.thresholds[-1]) if isinstance(self.thresholds, tuple) else None


class Wait(NamedTuple):
    """Seconds for which those in a zone have been there: 0 if it is empty, and None if it is not known."""

    median: float | None = None
    longest: float | None = None


@dataclass(frozen=True)
class ZoneReading:
    level: str = UNKNOWN
    count: float | None = None
    people_per_m2: float | None = None
    wait: Wait | None = None
    """Only for a zone with `waiting`."""
    alert: bool | None = None
    """Only for a zone with `alert_above`."""

    def fields(self) -> dict[str, Any]:
        """Its JSON object."""
        fields: dict[str, Any] = {"level": self.level, "count": self.count}
        fields["people_per_m2"] = self.people_per_m2
        if self.wait:
            fields |= {"median_wait": self.wait.median, "longest_wait": self.wait.longest}
        return fields if self.alert is None else fields | {"alert": self.alert}


class ZoneCounter:
    """Counts the people of a result who are inside a polygon."""

    def __init__(self, polygon: Polygon) -> None:
        self._polygon = polygon
        self._coverage = lru_cache(8)(lambda grid: coverage(polygon, *grid))

    def __call__(self, result: DensityResult | DetectionResult, size: tuple[int, ...]) -> float:
        """`size` is the frame's width and height."""
        if isinstance(result, DensityResult):
            return float(np.sum(result.density * self._coverage(result.density.shape)))
        return float(contains(self._polygon, box_centres(result) / size).sum())


def box_centres(result: DetectionResult) -> NDArray[np.float64]:
    centres = [((box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2) for box in result.boxes]
    return np.array(centres, np.float64).reshape(-1, 2)


def are_rising(thresholds: Thresholds) -> bool:
    return 0 < thresholds[0] < thresholds[1]
