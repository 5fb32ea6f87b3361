"""From a meter's readings to watts and joules."""

import threading
import time
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from edgecount_bench.meters import Meter
from edgecount_bench.schema import Energy, Window
from edgecount_runtime.errors import describe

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


class Sampler:
    """Reads a meter in the background, at the meter's own interval."""

    def __init__(self, meter: Meter) -> None:
        self.trace = Trace(meter.cumulative)
        self.failure = ""
        self._meter, self._stop = meter, threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(timeout=2)  # an outside meter can block in `read`

    def _run(self) -> None:
        due = time.monotonic()
        while not self._stop.wait(max(0, due - time.monotonic())):
            due = max(due + self._meter.interval, time.monotonic())
            try:
                value = self._meter.read()
            except (OSError, ValueError) as error:
                self.failure = describe(error)
                due = time.monotonic() + 0.01
                continue
            self.trace.values.append(value)
            self.trace.times.append(time.time())
