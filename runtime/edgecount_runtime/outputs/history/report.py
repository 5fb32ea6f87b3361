"""A history's rows for any period, and the formats that they are printed in."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta, tzinfo
from functools import lru_cache
from itertools import islice
from typing import TextIO

import msgspec

from edgecount_runtime.analytics.days import day_of, local_time, start_of
from edgecount_runtime.errors import printable
from edgecount_runtime.outputs.history.store import DAY, Store
from edgecount_runtime.outputs.records import spreadsheet_safe

Row = tuple[str | float | None, ...]

COLUMNS = (
    *("start", "camera", "kind", "name", "known"),
    *("mean", "peak", "peak_time", "in", "out", "median_wait", "longest_wait"),
)
EVENT_COLUMNS = "time", "event", "camera", "zone", "status", "people"

_BATCH = 500


def periods(start: int, end: int, every: int | None, zone: tzinfo | None) -> Iterator[tuple[int, int]]:
    """Cut a time into periods of `every` seconds, which are counted from each midnight; None gives one.

    Whole days are the calendar's. The first and last periods may be cut short.
    """
    day = day_of(start, zone)
    while start < end:
        following = day + timedelta(max(1, (every or 0) // DAY))
        midnight, next_midnight = start_of(day, zone), start_of(following, zone)
        ends = range(midnight, next_midnight, every) if every and every < DAY else ()
        for stop in (*ends, next_midnight) if every else (end,):
            if start < (stop := min(stop, end)):
                yield start, stop
                start = stop
        day = following


def tally_rows(store: Store, spans: Iterable[tuple[int, int]], zone: tzinfo | None) -> Iterator[Row]:
    """A row for each period and each zone and line. Where nothing was counted, its numbers are None."""
    all_series, clock = sorted(store.series().items(), key=lambda item: item[1].camera), _Clock(zone)
    for start, end in spans:
        tallies, when = store.tallies(start, end), clock.text(start)
        for number, series in all_series:
            if (tally := tallies.get(number)) is None:
                yield when, *series, 0.0, None, None, None, None, None, None, None
                continue
            known = _rounded(min(tally.known / (end - start), 1), 1000)
            if series.kind == "line":
                yield when, *series, known, None, None, None, tally.entered, tally.exited, None, None
            else:
                people = _rounded(tally.mean), _rounded(tally.peak), clock.text(int(tally.peak_time or 0))
                waits = _rounded(tally.median_wait, 10), tally.longest_wait
                yield when, *series, known, *people, None, None, *waits


def event_rows(store: Store, start: int, end: int, zone: tzinfo | None) -> Iterator[Row]:
    clock = _Clock(zone)
    for event in store.events(start, end):
        yield clock.text(int(event.timestamp)), *event[:-1]


def _rounded(value: float | None, steps: int = 100) -> float | None:
    """Several times as quick as `round` with digits."""
    return None if value is None else round(value * steps) / steps


class _Clock:
    """Times in ISO 8601. A year has very many, so each quarter of an hour is converted only once."""

    def __init__(self, zone: tzinfo | None) -> None:
        self._quarter = lru_cache(256)(lambda number: local_time(number * 900, zone).isoformat())
        self._minutes = [f"{second // 60:02}:{second % 60:02}" for second in range(3600 + 900)]

    def text(self, moment: int) -> str:
        start: str = self._quarter(moment // 900)
        return start[:14] + self._minutes[int(start[14:16]) * 60 + moment % 900] + start[19:]


def print_jsonl(stream: TextIO, columns: Sequence[str], rows: Iterator[Row]) -> None:
    record, encoder = msgspec.defstruct("Row", columns), msgspec.json.Encoder()
    while some := [record(*row) for row in islice(rows, _BATCH)]:
        stream.write(encoder.encode_lines(some).decode())


def print_csv(stream: TextIO, columns: Sequence[str], rows: Iterator[Row]) -> None:
    csv.writer(stream).writerow(columns)
    safe = lru_cache(None)(spreadsheet_safe)
    while some := list(islice(rows, _BATCH)):
        text, cells = io.StringIO(), list(zip(*some, strict=True))
        cells[1:4] = (tuple(map(safe, names)) for names in cells[1:4])  # all the names, in both kinds of row
        csv.writer(text).writerows(zip(*cells, strict=True))
        stream.write(text.getvalue())


def print_table(stream: TextIO, columns: Sequence[str], rows: Iterator[Row]) -> None:
    """For people. It leaves out the columns that are empty, and starts again after many rows."""
    while some := list(islice(rows, 20 * _BATCH)):
        shown = []
        for name, values in zip(columns, zip(*some, strict=True), strict=True):
            cells = {value: _cell(name, value) for value in set(values)}
            if set(cells) != {None}:
                width = max(len(name), *map(len, cells.values()))
                pad = str.ljust if any(isinstance(value, str) for value in cells) else str.rjust
                padded = {value: pad(cell, width) for value, cell in cells.items()}
                shown.append([pad(name, width), *map(padded.__getitem__, values)])
        stream.write("\n".join(map(str.rstrip, map("  ".join, zip(*shown, strict=True)))) + "\n")


def _cell(column: str, value: str | float | None) -> str:
    if value is None:
        return "-"
    if not isinstance(value, str):
        return format(value, {"known": ".0%", "in": "d", "out": "d"}.get(column, ".1f"))
    if column in ("start", "time", "peak_time"):
        return f"{value[:10]} {value[11 : 16 if column == 'start' else 19]}"
    return printable(value)


PRINTERS: dict[str, Callable[[TextIO, Sequence[str], Iterator[Row]], None]] = {
    "table": print_table,
    "csv": print_csv,
    "jsonl": print_jsonl,
}
