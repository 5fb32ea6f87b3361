"""Polygons whose corners are fractions of a frame's width and height, and so outlast a change of size."""

import math
from collections.abc import Sequence
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from edgecount_runtime.media.images import Frame

Polygon = tuple[tuple[float, float], ...]
CheckedPolygon = Annotated[Polygon, Meta(min_length=3, max_length=100)]
WHOLE_FRAME: Polygon = ((0, 0), (1, 0), (1, 1), (0, 1))

_GREY = 114


def coverage(polygon: Polygon, rows: int, columns: int) -> NDArray[np.float64]:
    """The exact share of each cell of a grid that is inside, so polygons that tile it add up to 1.

    It is the trapezoid rule for a polygon's area, with each edge's trapezoid cut into cells.
    """
    corners = np.array(polygon, np.float64) * (columns, rows)
    tops, lefts = np.arange(rows)[:, None], np.arange(columns)
    shares = np.zeros((rows, columns))
    for (x0, y0), (x1, y1) in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        if abs(x1 - x0) < 1e-9:
            continue
        xa, xb = np.clip(x0, lefts, lefts + 1), np.clip(x1, lefts, lefts + 1)
        ya, yb = (y0 + np.clip((x - x0) / (x1 - x0), 0, 1) * (y1 - y0) - tops for x in (xa, xb))
        mean_height = np.clip((ya + yb) / 2, 0, 1)
        np.divide(_ramp_area(yb) - _ramp_area(ya), yb - ya, out=mean_height, where=abs(yb - ya) > 1e-6)
        shares += (xb - xa) * mean_height
    return shares if shares.sum() > 0 else -shares


def contains(polygon: Polygon, points: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which of N×2 points are inside. Unlike OpenCV, it puts one on a shared edge in only one polygon."""
    x, y = points.T
    inside = np.zeros(len(points), bool)
    for edge in zip(polygon, (*polygon[1:], polygon[0]), strict=True):
        (x0, y0), (x1, y1) = sorted(edge, key=lambda corner: corner[1])  # the same sums for both polygons
        inside ^= (y0 <= y) & (y < y1) & ((x - x0) * (y1 - y0) < (x1 - x0) * (y - y0))
    return inside


def is_simple(polygon: Polygon) -> bool:
    """Where edges cross, a part counts twice or negatively."""
    shares = coverage(polygon, 64, 64)
    return bool(shares.min() > -1e-4 and 1e-4 < shares.max() < 1 + 1e-4)


def check_fractions(key: str, points: Polygon) -> None:
    if not all(0 <= value <= 1 for point in points for value in point):
        raise ValueError(f"{key}: corners are fractions of the frame's width and height, from 0 to 1")


def check_polygon(key: str, polygon: Polygon) -> None:
    check_fractions(key, polygon)
    if len(polygon) < 3 or not is_simple(polygon):
        raise ValueError(f"{key}: crosses itself or has no area; list the corners in order around it")


def in_pixels(points: Polygon, frame: Frame) -> NDArray[np.int32]:
    """As OpenCV draws them."""
    return np.asarray(np.array(points) * frame.shape[1::-1], np.int32)


def grey_out(frame: Frame, polygons: Sequence[Polygon]) -> Frame:
    """A copy of the frame, grey inside the polygons."""
    greyed = frame.copy()
    for polygon in polygons:  # filled together, their overlaps would stay
        cv2.fillPoly(greyed, [in_pixels(polygon, frame)], (_GREY,) * 3)
    return greyed


def crop(frame: Frame, polygon: Polygon) -> Frame:
    """The polygon's bounding box, grey outside the polygon."""
    corners = np.array(polygon) * frame.shape[1::-1]
    left, top = map(math.floor, corners.min(axis=0))
    right, bottom = map(math.ceil, corners.max(axis=0))
    box = frame[top:bottom, left:right]
    inside = np.zeros(box.shape[:2], np.uint8)
    cv2.fillPoly(inside, [(corners - (left, top)).astype(np.int32)], 1)
    return cv2.copyTo(box, inside, np.full_like(box, _GREY))


def _ramp_area(y: NDArray[np.float64]) -> NDArray[np.float64]:
    """The integral of clip(t, 0, 1) up to y."""
    return np.clip(y, 0, 1) ** 2 / 2 + np.maximum(y - 1, 0)
