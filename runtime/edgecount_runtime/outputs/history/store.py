"""The history's file.

Each tally is in `minutes`, and again in `hours`, which makes long periods quick to read. A time with
no row was not counted. Rows are ordered by time, so that a minute's write touches few pages.
"""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain, starmap
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import astuple

from edgecount_runtime.analytics.alerts import Event
from edgecount_runtime.analytics.days import local_time, time_zone
from edgecount_runtime.analytics.tally import Series, Tally
from edgecount_runtime.errors import InputError
from edgecount_runtime.outputs.history.sums import Sums

VERSION = 1
APPLICATION_ID = int.from_bytes(b"edgc")
MINUTE, HOUR, DAY = 60, 3600, 86_400

Period = tuple[int, int]
"""Its start and end, in seconds since 1970."""

_TALLIES = """(
    start INTEGER, series INTEGER, known REAL, person_seconds REAL, peak REAL, peak_time REAL,
    entered INTEGER, exited INTEGER, occupied REAL, wait_sum REAL, longest_wait REAL,
    PRIMARY KEY (start, series)
) WITHOUT ROWID"""
_SCHEMA = (
    "CREATE TABLE site (time_zone TEXT, hour_offset INTEGER)",
    "CREATE TABLE series (id INTEGER PRIMARY KEY, camera TEXT, kind TEXT, name TEXT)",
    f"CREATE TABLE minutes {_TALLIES}",
    f"CREATE TABLE hours {_TALLIES}",
    "CREATE TABLE events (event TEXT, camera TEXT, zone TEXT, status TEXT, people REAL, timestamp REAL)",
    "CREATE INDEX events_by_time ON events (timestamp)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {VERSION}",
)


@contextmanager
def open_store(path: Path, create: bool = False, zone: str | None = None) -> Iterator["Store"]:
    """Whatever fails inside the block becomes one line about the file. `zone` is for one that is created."""
    try:
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.is_file():
            raise InputError(path, "holds no history yet; `edgecount watch` writes it for live cameras")
        # Even a reader asks to write, so that it can undo a write that a power cut broke off.
        address = f"{path.absolute().as_uri()}?mode={'rwc' if create else 'rw'}"
        with closing(sqlite3.connect(address, uri=True, isolation_level=None)) as database:
            yield Store(database, path, create, zone)
    except (sqlite3.Error, TypeError, IndexError) as error:  # SQLite has no checksums: a row may be nonsense
        is_damaged = not isinstance(error, sqlite3.OperationalError)
        raise InputError(path, f"is damaged, or not a history: {error}" if is_damaged else error) from error


class Store:
    def __init__(self, database: sqlite3.Connection, path: Path, create: bool, zone: str | None) -> None:
        self._database, self._path = database, path
        database.execute("PRAGMA synchronous = EXTRA")
        if create and not path.stat().st_size:  # SQLite takes a file of one byte for an empty one too
            with self._transaction():
                if not self._one("SELECT count(*) FROM sqlite_master"):
                    self._create(zone)
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(path, "is not an edgecount history")
        if (version := self._one("PRAGMA user_version")) > VERSION:
            raise InputError(path, f"is a version {version} history; upgrade edgecount to open it")
        self.time_zone: str | None = self._one("SELECT time_zone FROM site")
        self._hour_offset: int = self._one("SELECT hour_offset FROM site")

    def check(self) -> None:
        """Read the whole file, so that nothing is written into a damaged one."""
        if self._one("PRAGMA quick_check(1)") != "ok":
            raise InputError(self._path, "is damaged")

    def add(
        self, tallies: Mapping[tuple[int, Series], Tally], events: Iterable[Event], zone: str | None
    ) -> None:
        """Add tallies, by their minute's start, to those that are there: all of them, or none."""
        with self._transaction() as database:
            numbers = {series: number for number, series in self.series().items()}
            for (minute, series), tally in tallies.items():
                if series not in numbers:
                    added = database.execute("INSERT INTO series VALUES (NULL, ?, ?, ?)", series)
                    numbers[series] = added.lastrowid or 0
                self._merge("minutes", minute, numbers[series], tally)
                self._merge("hours", self._hour_of(minute), numbers[series], tally)
            database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", events)
            database.execute("UPDATE site SET time_zone = :zone WHERE time_zone IS NOT :zone", {"zone": zone})

    def prune(self, keep_days: int, now: float) -> None:
        """Keep today and so many earlier days that have rows, whatever their dates.

        A wrong clock is far from the rows that there are, so nothing goes unless yesterday has some.
        """
        today = cutoff = int(now // DAY * DAY)
        for kept in range(keep_days + 1):  # one more, since the site's days are not UTC's
            latest = self._one("SELECT max(start) FROM minutes WHERE start < ?", cutoff)
            if latest is None or (not kept and latest < today - DAY):
                return
            cutoff = latest // DAY * DAY
        cutoff = self._hour_of(cutoff)
        with self._transaction() as database:
            for table, column in ("minutes", "start"), ("hours", "start"), ("events", "timestamp"):
                database.execute(f"DELETE FROM {table} WHERE {column} < ?", [cutoff])

    def series(self) -> dict[int, Series]:
        return {number: Series(*rest) for number, *rest in self._database.execute("SELECT * FROM series")}

    def span(self) -> Period | None:
        """From the start of the first minute to the end of the last."""
        first, last = (self._one(f"SELECT {end}(start) FROM minutes") for end in ("min", "max"))
        return None if first is None else (first, last + MINUTE)

    def sums(self, periods: Sequence[Period], series: Sequence[int]) -> Sums:
        """For each period in turn, each series' sum over the minutes that start in it.

        The periods are in order, and each starts where the last ended.
        """
        stretches: list[tuple[str, int, int]] = []
        for table, since, until in chain.from_iterable(starmap(self._stretches, periods)):
            if since < until:
                is_continued = stretches and stretches[-1][0] == table
                stretches.append((table, stretches.pop()[1] if is_continued else since, until))
        rows = chain.from_iterable(
            self._database.execute(f"SELECT * FROM {table} WHERE start >= ? AND start < ?", ends)
            for table, *ends in stretches
        )
        try:
            values = np.fromiter(chain.from_iterable(rows), np.float64).reshape(-1, 2 + len(Sums._fields))
        except ValueError as error:  # text in place of a number
            raise sqlite3.DataError(error) from error
        starts, numbers, *fields = values[np.isin(values[:, 1], series)].T
        period = np.searchsorted([end for _, end in periods], starts, side="right")
        place = np.argsort(series)[np.searchsorted(sorted(series), numbers)]
        return Sums(*fields).add_up(period * len(series) + place, len(periods) * len(series))

    def events(self, start: float, end: float) -> list[Event]:
        query = "SELECT * FROM events WHERE timestamp >= ? AND timestamp < ? ORDER BY timestamp, rowid"
        return [Event(*row) for row in self._database.execute(query, (start, end))]

    def raised_alerts(self, camera: str) -> set[str | None]:
        """The zones whose last event was an alert; None for the camera itself."""
        query = "SELECT zone, event, max(rowid) FROM events WHERE camera = ? GROUP BY zone"
        return {zone for zone, event, _ in self._database.execute(query, [camera]) if event == "alert"}

    def _create(self, zone: str | None) -> None:
        for statement in _SCHEMA:
            self._database.execute(statement)
        # Hours start as the site's do, which in India is at half past UTC's.
        now = local_time(time.time(), time_zone(zone))
        offset = int(now.replace(minute=0, second=0, microsecond=0).timestamp()) % HOUR
        self._database.execute("INSERT INTO site VALUES (?, ?)", (zone, offset))

    def _merge(self, table: str, start: int, series: int, tally: Tally) -> None:
        query = f"SELECT * FROM {table} WHERE start = ? AND series = ?"
        row = self._database.execute(query, (start, series)).fetchone()
        merged = Tally(*row[2:]) if row else Tally()
        merged.add(tally)
        merged.peak_time = merged.peak_time and int(merged.peak_time)  # whole numbers take less room
        values = start, series, *astuple(merged)
        self._database.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def _stretches(self, start: int, end: int) -> list[tuple[str, int, int]]:
        """A period's whole hours, and the minutes on either side."""
        first = min(self._hour_of(start + HOUR - 1), end)
        last = max(self._hour_of(end), first)
        return [("minutes", start, first), ("hours", first, last), ("minutes", last, end)]

    def _hour_of(self, moment: int) -> int:
        return moment - (moment - self._hour_offset) % HOUR

    def _one(self, query: str, *values: object) -> Any:
        return self._database.execute(query, values).fetchall()[0][0]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self._database.execute("BEGIN IMMEDIATE")
        with self._database:
            yield self._database
