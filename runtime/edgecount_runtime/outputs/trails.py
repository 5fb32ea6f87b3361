"""Where each tracked head has lately been."""

from collections import deque
from collections.abc import Sequence

from edgecount_runtime.analytics.tracking import Track


class Trails:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._steps: deque[tuple[float, list[Track]]] = deque()

    def add(self, tracks: Sequence[Track], now: float) -> None:
        self._steps.append((now, [track for track in tracks if not track.hidden]))
        while not 0 <= now - self._steps[0][0] <= self._seconds:  # a recording may start again
            self._steps.popleft()

    def paths(self) -> dict[int, list[tuple[float, float]]]:
        """Each track's places, oldest first. Another thread may ask."""
        paths: dict[int, list[tuple[float, float]]] = {}
        for _, tracks in self._steps.copy():
            for track in tracks:
                paths.setdefault(track.id, []).append((track.x, track.y))
        return paths
