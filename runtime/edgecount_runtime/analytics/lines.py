"""A counting line, and the people who cross it."""

from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from edgecount_runtime.analytics.polygons import check_fractions
from edgecount_runtime.analytics.tracking import Track
from edgecount_runtime.analytics.tracking.appearance import Places
from edgecount_runtime.analytics.zones import Name
from edgecount_runtime.settings import Table

MARGIN = 0.5
"""How far past a line a head must be, in its own sides, before its crossing counts."""


class Line(Table):
    """A counting line.

    Args:
        name: Any text.
        points: Two or more `(x, y)`, as fractions of the picture's width and height. Walking from the
            first, `in` is a crossing from your left to your right.

    Example:
        >>> Line("door", [(0.5, 1), (0.5, 0)])  # `in` is towards the right of the picture
    """

    name: Name
    points: Annotated[tuple[tuple[float, float], ...], Meta(min_length=2, max_length=100)]

    def __post_init__(self) -> None:
        check_fractions("points", self.points)
        if any(tuple(a) == tuple(b) for a, b in pairwise(self.points)):
            raise ValueError("points: each must differ from the one before")


class Crossings(NamedTuple):
    """People who crossed a line each way."""

    entered: int = 0
    exited: int = 0

    def plus(self, other: "Crossings") -> "Crossings":
        return Crossings(self.entered + other.entered, self.exited + other.exited)

    def since(self, earlier: "Crossings") -> "Crossings":
        return Crossings(self.entered - earlier.entered, self.exited - earlier.exited)

    def fields(self) -> dict[str, int]:
        return {"in": self.entered, "out": self.exited}


class LineCounter:
    """Adds up each track's steps over the line, and counts their balance once it is clear of the line."""

    def __init__(self, line: Line) -> None:
        self._points = np.array(line.points, np.float64)
        self._balances: dict[int, int] = {}
        self._entered = self._exited = 0.0

    @property
    def totals(self) -> Crossings:
        return Crossings(round(self._entered), round(self._exited))

    def update(self, tracks: list[Track], size: tuple[int, ...]) -> None:
        """`size` is the frame's width and height."""
        corners = (self._points * size) @ np.array([1, 1j])
        starts, segments = corners[:-1], np.diff(corners)
        # In a segment's own coordinates it runs from 0 to 1, and its right side is positive imaginary.
        before = (np.array([complex(*one.previous) for one in tracks])[:, None] - starts) / segments
        now = (np.array([complex(one.x, one.y) for one in tracks])[:, None] - starts) / segments
        distances = abs((now - now.real.clip(0, 1)) * segments).min(axis=1)
        balances = {}
        for track, step, distance in zip(tracks, _steps(before, now), distances.tolist(), strict=True):
            balance = self._balances.get(track.id, 0) + step
            if balance and distance < MARGIN * track.size and not track.has_left:
                balances[track.id] = balance
            elif balance > 0:
                self._entered += track.people
            elif balance < 0:
                self._exited += track.people
        self._balances = balances


def _steps(before: Places, now: Places) -> list[int]:
    """For each track, 1 for a step to the right of the line, -1 for one to its left, and else 0."""
    turn = (now.imag > 0).astype(int) - (before.imag > 0)
    where = (before.real * now.imag - now.real * before.imag) / np.where(turn, now.imag - before.imag, 1)
    # The slight shift gives a step through a corner to just one of its segments, whatever the rounding.
    steps: list[int] = (turn * ((where >= -1e-9) & (where < 1 - 1e-9))).sum(axis=1).tolist()
    return steps
