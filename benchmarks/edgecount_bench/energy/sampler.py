"""Reading a meter while cases run."""

import threading
import time
from typing import Self

from edgecount_bench.energy.meters import Meter
from edgecount_bench.energy.trace import Trace
from edgecount_runtime.errors import describe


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
