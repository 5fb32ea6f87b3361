"""From a meter's readings to watts and joules."""

from dataclasses import dataclass, field

import numpy as np

from edgecount_bench.schema import Energy, Row, Window

MIN_READINGS = 3
MAX_GAP = 0.5
"""The longest silence, as a share of a window, that is bridged."""


class NotMeasuredError(Exception):
    """The readings do not cover a window."""


@dataclass
class Trace:
    """Readings at rising Unix times: watts or, from a counter, joules so far."""

    cumulative: bool = False
    times: list[float] = field(default_factory=list)
    values: list[float] = field(default_factory=list)

    def watts(self, window: Window) -> tuple[float, float, float]:
        """The highest, lowest and time-weighted mean power."""
        times, values = np.array(self.times), np.array(self.values[: len(self.times)])
        if self.cumulative and len(times):
            # A counter that updates more slowly than we read it would look like bursts between zeros.
            changed = np.flatnonzero(np.diff(values)) + 1
            times, values = times[changed], values[changed]
        inside = (times >= window.start) & (times <= window.end)
        if inside.sum() < MIN_READINGS:
            raise NotMeasuredError(f"only {inside.sum()} readings; a slow meter needs a longer --seconds")
        times, values = times[inside], values[inside]
        gaps = np.diff([window.start, *times, window.end])
        if gaps.max() > min(MAX_GAP * (window.end - window.start), max(0.5, 5 * np.median(gaps))):
            raise NotMeasuredError(f"the meter was silent for {gaps.max():.1f} s")
        # Only readings from inside count: one from outside belongs to another load.
        if self.cumulative:
            power, joules = np.diff(values) / np.diff(times), values[-1] - values[0]
        else:
            power, joules = values, np.trapezoid(values, times)
        return float(power.max()), float(power.min()), float(joules / (times[-1] - times[0]))

    def energy(self, idle: Window, busy: Window) -> Energy:
        highest, lowest, mean = self.watts(busy)
        idle_w = self.watts(idle)[2]
        seconds_a_frame = (busy.end - busy.start) / busy.frames
        joules = mean * seconds_a_frame, (mean - idle_w) * seconds_a_frame
        return Energy(*(round(value, 9) for value in (highest, lowest, mean, idle_w, *joules)))


def add_energy(rows: list[Row], trace: Trace, failure: str = "") -> None:
    """Fill in each row that has energy windows. `failure` is why the meter last gave no reading."""
    for row in rows:
        if row.idle and row.busy:
            row.marks = [mark for mark in row.marks if not mark.startswith("energy")]
            try:
                row.energy = trace.energy(row.idle, row.busy)
            except NotMeasuredError as error:
                row.energy = None
                row.marks.append(f"energy not measured: {failure or error}")
