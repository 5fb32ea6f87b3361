"""A zone of a picture, and its part of a frame's result."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

import numpy as np
from msgspec import Meta

from edgecount_runtime.analytics.polygons import WHOLE_FRAME, Polygon, contains, coverage, is_simple
from edgecount_runtime.model.card import Thresholds
from edgecount_runtime.results import DensityResult, DetectionResult
from edgecount_runtime.settings import Table

UNKNOWN = "unknown"

Name = Annotated[str, Meta(min_length=1, max_length=64)]


class Zone(Table):
    name: Name
    polygon: Annotated[Polygon, Meta(min_length=3, max_length=100)] = WHOLE_FRAME
    thresholds: Thresholds | None = None
    area: Annotated[float, Meta(ge=0.01, le=1e7)] | None = None

    def __post_init__(self) -> None:
        if not all(0 <= value <= 1 for corner in self.polygon for value in corner):
            raise ValueError("polygon: corners are fractions of the frame's width and height, from 0 to 1")
        if not is_simple(self.polygon):
            raise ValueError("polygon: crosses itself or has no area; list the corners in order around it")
        if self.thresholds and not are_rising(self.thresholds):
            raise ValueError("thresholds: must be two rising counts, such as [10, 20]")


@dataclass(frozen=True)
class ZoneReading:
    level: str = UNKNOWN
    count: float | None = None
    people_per_m2: float | None = None


class ZoneCounter:
    """Counts the people of a result who are inside a polygon."""

    def __init__(self, polygon: Polygon) -> None:
        self._polygon = polygon
        self._coverage = lru_cache(8)(lambda grid: coverage(polygon, *grid))

    def __call__(self, result: DensityResult | DetectionResult, size: tuple[int, ...]) -> float:
        """`size` is the frame's width and height."""
        if isinstance(result, DensityResult):
            return float(np.sum(result.density * self._coverage(result.density.shape)))
        centres = np.array([(box.x1 + box.x2, box.y1 + box.y2) for box in result.boxes]).reshape(-1, 2) / 2
        return float(contains(self._polygon, centres / size).sum())


def are_rising(thresholds: Thresholds) -> bool:
    return 0 < thresholds[0] < thresholds[1]
