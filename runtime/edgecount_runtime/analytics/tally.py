"""What is kept of a zone or a line over some time. Two tallies add up to that of both times."""

from typing import Literal, NamedTuple

import msgspec

from edgecount_runtime.analytics.zones import ZoneReading


class Series(NamedTuple):
    camera: str
    kind: Literal["zone", "line"]
    name: str


class Tally(msgspec.Struct, gc=False):
    known: float = 0
    """Seconds in which it was counted."""
    person_seconds: float = 0
    peak: float | None = None
    peak_time: float | None = None
    entered: int = 0
    exited: int = 0
    occupied: float = 0
    """Seconds in which someone was waiting."""
    wait_sum: float = 0
    """The median wait, summed over those seconds."""
    longest_wait: float | None = None

    @classmethod
    def of_zone(cls, zone: ZoneReading, start: float, seconds: float) -> "Tally":
        """A known reading that held for so long."""
        tally = cls(seconds, (zone.count or 0) * seconds, zone.count, start)
        if zone.wait and zone.wait.median is not None:
            tally.occupied = seconds if zone.wait.longest else 0
            tally.wait_sum, tally.longest_wait = zone.wait.median * seconds, zone.wait.longest
        return tally

    def add(self, later: "Tally") -> None:
        self.known += later.known
        self.person_seconds += later.person_seconds
        self.entered += later.entered
        self.exited += later.exited
        if later.peak is not None and (self.peak is None or later.peak > self.peak):
            self.peak, self.peak_time = later.peak, later.peak_time
        if later.longest_wait is not None:
            self.occupied += later.occupied
            self.wait_sum += later.wait_sum
            self.longest_wait = max(self.longest_wait or 0, later.longest_wait)

    @property
    def mean(self) -> float | None:
        return self.person_seconds / self.known if self.known and self.peak is not None else self.peak

    @property
    def median_wait(self) -> float | None:
        """Its mean over the time in which someone was waiting."""
        return self.wait_sum / self.occupied if self.occupied else None
