"""How fast a camera's frames are counted, and whether this machine is what holds them back."""

from collections import deque

FRAMES, LEAST_SECONDS = 30, 5
"""It is judged over the last so many frames; at the start, as soon as they span so long."""
FALLS_BEHIND, CATCHES_UP = 0.85, 0.92
"""Shares of the wanted rate."""
BUSY, AT_EASE = 0.75, 0.65
"""Shares of a frame's period that its work takes. A camera that sends too few frames leaves time over."""


class Pace:
    def __init__(self) -> None:
        self.rate: float | None = None
        self.overloaded = False
        self._frames = deque[tuple[float, float]](maxlen=FRAMES)

    @property
    def is_settled(self) -> bool:
        return len(self._frames) == FRAMES

    def add(self, seconds: float, work_seconds: float, wanted_rate: float) -> None:
        """A frame's time, and how long it took to decode it, to wait for a core and to count it."""
        self._frames.append((seconds, work_seconds))
        span = seconds - self._frames[0][0]
        if not (self.is_settled or span >= LEAST_SECONDS):
            return
        self.rate = (len(self._frames) - 1) / span
        load = wanted_rate * sum(work for _, work in self._frames) / len(self._frames)
        share, limit = (CATCHES_UP, AT_EASE) if self.overloaded else (FALLS_BEHIND, BUSY)
        self.overloaded = self.rate < share * wanted_rate and load > limit
