"""Adding up the live cameras' readings, and writing them once a minute."""

import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from edgecount_runtime.analytics.alerts import Event
from edgecount_runtime.analytics.days import start_of, time_zone
from edgecount_runtime.analytics.lines import Crossings
from edgecount_runtime.analytics.tally import Series, Tally
from edgecount_runtime.analytics.tracking import MAX_GAP
from edgecount_runtime.errors import FileError
from edgecount_runtime.outputs.history.store import DAY, MINUTE, open_store
from edgecount_runtime.outputs.output import MAX_WAITING_EVENTS, Output, Reading, known_seconds

if TYPE_CHECKING:
    from prometheus_client import Metric

WRITE_SECONDS: float = MINUTE
MAX_WAITING_TALLIES = 50_000
"""While the file cannot be written: two days of 16 zones, in about 15 MB."""

_FINISH_SECONDS = 2

log = logging.getLogger(__name__)


class Recorder(Output):
    """Only its own thread writes, so a slow, full or damaged disk stops nothing."""

    def __init__(self, path: Path, keep_days: int, zone: str | None, names: Mapping[str, str]) -> None:
        """`names` has the cameras to record, and the name under which each is stored."""
        self.path, self._keep_days, self._zone, self.names = path, keep_days, zone, names
        self._latest: dict[str, Reading] = {}
        self._tallies: defaultdict[tuple[int, Series], Tally] = defaultdict(Tally)
        self._events: deque[Event] = deque(maxlen=MAX_WAITING_EVENTS)
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._problem: str | None = None
        self._checked = False
        self._pruned_day: float | None = None
        self._thread = threading.Thread(target=self._write_forever, daemon=True)
        self._thread.start()

    def send(self, reading: Reading) -> None:
        if (camera := self.names.get(reading.camera)) is None:
            return
        before, self._latest[camera] = self._latest.get(camera, reading), reading
        with self._lock:
            self._events.extend(event._replace(camera=camera) for event in reading.events)
            if reading.status == "ok":
                for minute, series, tally in _tallies(camera, before, reading):
                    self._tallies[minute, series].add(tally)

    def crossings(self, camera: str, day: date) -> dict[str, Crossings]:
        """What the file has of a day, for each line. If it cannot be read, the writer says why."""
        start, end = (start_of(day + timedelta(days), time_zone(self._zone)) for days in (0, 1))
        with suppress(FileError, OSError), open_store(self.path) as store:
            own = self.names[camera], "line"
            lines = {number: series.name for number, series in store.series().items() if series[:2] == own}
            sums = store.sums([(start, end)], list(lines))
            totals = np.nan_to_num([sums.entered, sums.exited]).astype(int).tolist()
            return dict(zip(lines.values(), map(Crossings, *totals), strict=True))
        return {}

    def raised_alerts(self, camera: str) -> set[str | None]:
        with suppress(FileError, OSError), open_store(self.path) as store:
            return store.raised_alerts(self.names[camera])
        return set()

    def metrics(self) -> Iterator["Metric"]:
        from prometheus_client.core import GaugeMetricFamily

        yield GaugeMetricFamily("edgecount_history_ok", "1 unless the last write failed.", not self._problem)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_FINISH_SECONDS)

    def _write_forever(self) -> None:
        self._write()  # a fault shows at once
        while not self._closing.wait(WRITE_SECONDS - (time.time() - 1) % WRITE_SECONDS):
            self._write()
        self._write()

    def _write(self) -> None:
        with self._lock:
            tallies, self._tallies = self._tallies, defaultdict(Tally)
            events, self._events = self._events, deque(maxlen=MAX_WAITING_EVENTS)
        try:
            with open_store(self.path, create=True, zone=self._zone) as store:
                if not self._checked:
                    store.check()
                    self._checked = True
                store.add(tallies, events, self._zone)
                tallies.clear()
                events.clear()
                if (day := time.time() // DAY) != self._pruned_day:
                    store.prune(self._keep_days, time.time())
                    self._pruned_day = day
        except (FileError, OSError) as error:
            self._keep(tallies, events)
            self._report(str(error if isinstance(error, FileError) else FileError(self.path, error)))
        else:
            self._report(None)

    def _keep(self, tallies: defaultdict[tuple[int, Series], Tally], events: deque[Event]) -> None:
        """Put back what was not written, before what has come since."""
        with self._lock:
            for key, tally in self._tallies.items():
                tallies[key].add(tally)
            for key in list(islice(tallies, max(0, len(tallies) - MAX_WAITING_TALLIES))):
                del tallies[key]
            events.extend(self._events)
            self._tallies, self._events = tallies, events

    def _report(self, problem: str | None) -> None:
        if problem and problem != self._problem:
            log.warning("%s; counting goes on, and the history is tried again each minute", problem)
        elif self._problem and not problem:
            log.info("%s: is written again", self.path)
        self._problem = problem


def _tallies(camera: str, before: Reading, reading: Reading) -> Iterator[tuple[int, Series, Tally]]:
    """A reading stands for the time since the one before, which may have been in the last minute."""
    now = reading.timestamp
    minute = int(now // MINUTE * MINUTE)
    known = known_seconds(before, reading, now - before.timestamp)
    parts = [(minute, now, min(known, now - minute), reading)]
    if known > now - minute:
        parts.insert(0, (minute - MINUTE, before.timestamp, known - (now - minute), before))
    for start, moment, seconds, state in parts:
        for name, zone in state.zones.items():
            if zone.count is not None:
                yield start, Series(camera, "zone", name), Tally.of_zone(zone, moment, seconds)
        for name, total in state.lines.items():
            entered, exited = total.since(before.lines.get(name, total))
            followed = seconds if known <= MAX_GAP else 0
            yield start, Series(camera, "line", name), Tally(followed, entered=entered, exited=exited)
