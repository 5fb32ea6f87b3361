"""How long the people in a zone have been there."""

from statistics import median

import numpy as np

from edgecount_runtime.analytics.polygons import Polygon, contains
from edgecount_runtime.analytics.tracking import Track
from edgecount_runtime.analytics.zones import Wait

ABSENCE_SECONDS = 2
"""Someone who steps out of the zone for less keeps their time."""
HIDDEN_SECONDS = 1
"""Someone who is hidden for longer is left out, until they are seen again."""
PROVING_SECONDS = 2
"""Of the time before a track proved to be a person, no more is counted."""


class WaitTimer:
    def __init__(self, polygon: Polygon) -> None:
        self._polygon = polygon
        self._visits: dict[int, tuple[float, float]] = {}
        """For each track, when it entered and when it was last inside."""

    def update(self, tracks: list[Track], size: tuple[int, ...], seconds: float) -> Wait:
        """`size` is the frame's width and height."""
        places = np.array([(one.x, one.y, *one.previous) for one in tracks]).reshape(-1, 2) / size
        insides = contains(self._polygon, places).reshape(-1, 2).tolist()
        visits, waits = {}, []
        for track, (is_inside, was_inside) in zip(tracks, insides, strict=True):
            visit = self._visits.get(track.id)
            if is_inside and not track.has_left:
                entered = visit[0] if visit else track.since if was_inside else seconds
                if not track.is_proven:  # or whoever walks by a thing could take over its time
                    entered = max(entered, seconds - PROVING_SECONDS)
                visits[track.id] = entered, seconds
                if track.is_sure and track.is_proven and track.hidden <= HIDDEN_SECONDS:
                    waits.append(seconds - entered)
            elif visit and seconds - visit[1] < ABSENCE_SECONDS:
                visits[track.id] = visit
        self._visits = visits
        return Wait(round(median(waits), 1), round(max(waits), 1)) if waits else Wait(0, 0)
