"""A history's rows for any period, and the formats that they are printed in.

A year has very many rows, so they are made and printed in blocks, a column at a time.
"""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta, timezone, tzinfo
from functools import cache
from itertools import islice
from typing import Any, TextIO

import msgspec
import numpy as np

from edgecount_runtime.analytics.alerts import Event
from edgecount_runtime.analytics.days import local_time
from edgecount_runtime.analytics.tally import Series
from edgecount_runtime.errors import printable
from edgecount_runtime.outputs.history.store import DAY, Period, Store
from edgecount_runtime.outputs.history.sums import Values
from edgecount_runtime.outputs.records import spreadsheet_safe

Block = Sequence[Sequence[Any]]
"""Some rows, as a list of cells for each column."""

COLUMNS = (
    *("start", "camera", "kind", "name", "known"),
    *("mean", "peak", "peak_time", "in", "out", "median_wait", "longest_wait"),
)
EVENT_COLUMNS = "time", "event", "camera", "zone", "status", "people"

_TIME_COLUMNS = "start", "time", "peak_time"
_TEXT_COLUMNS = "camera", "kind", "name", "event", "zone", "status"
_BLOCK_ROWS = 36_000


def tally_blocks(
    store: Store, series: Mapping[int, Series], periods: Iterator[Period], zone: tzinfo | None
) -> Iterator[Block]:
    """A row for each period and each of these zones and lines. Where nothing was counted, it has None."""
    numbers = sorted(series, key=lambda number: series[number].camera)
    while numbers and (some := list(islice(periods, 1 + _BLOCK_ROWS // len(numbers)))):
        sums, (starts, ends) = store.sums(some, numbers), np.array(some, np.float64).T
        cameras, kinds, names = zip(*map(series.__getitem__, numbers), strict=True)
        is_line = np.tile(np.equal(kinds, "line"), len(some))
        known = np.nan_to_num(sums.known / np.repeat(ends - starts, len(numbers))).clip(max=1)
        yield [
            [start for start in _times(starts, zone) for _ in numbers],
            *(column * len(some) for column in (cameras, kinds, names)),
            _cells(known, 3),
            _cells(sums.mean, 2),
            _cells(sums.peak, 2),
            _times(sums.peak_time, zone),
            *(_cells(np.where(is_line, crossings, np.nan), 0) for crossings in (sums.entered, sums.exited)),
            _cells(sums.median_wait, 1),
            _cells(sums.longest_wait, 1),
        ]


def event_blocks(events: Sequence[Event], zone: tzinfo | None) -> Iterator[Block]:
    if events:
        *columns, timestamps = zip(*events, strict=True)
        yield [_times(np.array(timestamps), zone), *columns]


def _cells(values: Values, digits: int) -> list[Any]:
    is_known, cells = ~np.isnan(values), np.full(len(values), None)
    cells[is_known] = values[is_known].round(digits).astype(float if digits else int)
    return list(cells.tolist())


def _times(moments: Values, zone: tzinfo | None) -> list[Any]:
    """In ISO 8601. The offset from UTC is looked up once a day, except on the day that it changes."""

    def offset_at(moment: int) -> float:
        return (local_time(moment, zone).utcoffset() or timedelta()).total_seconds()

    is_known, cells = ~np.isnan(moments), np.full(len(moments), None)
    seconds = moments[is_known].astype(np.int64)
    days, day = np.unique(seconds // DAY * DAY, return_inverse=True)
    offsets, later = (
        np.array([offset_at(start + step) for start in days.tolist()])[day] for step in (0, DAY)
    )
    changing = offsets != later
    offsets[changing] = [offset_at(moment) for moment in seconds[changing].tolist()]
    for offset in set(offsets.tolist()):
        chosen, suffix = (
            offsets == offset,
            local_time(0, timezone(timedelta(seconds=offset))).isoformat()[19:],
        )
        clocks = (seconds[chosen] + int(offset)).astype("datetime64[s]").astype("S19").tolist()
        cells[np.flatnonzero(is_known)[chosen]] = [clock.decode() + suffix for clock in clocks]
    return list(cells.tolist())


def as_records(columns: Sequence[str], block: Block) -> list[msgspec.Struct]:
    """What JSON has for a block's rows."""
    return list(map(msgspec.defstruct("Row", columns, gc=False), *block))


def print_jsonl(stream: TextIO, columns: Sequence[str], blocks: Iterable[Block]) -> None:
    for block in blocks:
        stream.write(msgspec.json.Encoder().encode_lines(as_records(columns, block)).decode())


def print_csv(stream: TextIO, columns: Sequence[str], blocks: Iterable[Block]) -> None:
    @cache
    def quoted(text: str | None) -> str:
        csv.writer(line := io.StringIO()).writerow([spreadsheet_safe(text), ""])
        return line.getvalue().removesuffix(",\r\n")

    def cells(name: str, values: Sequence[Any]) -> Iterable[str]:
        if name in _TEXT_COLUMNS:
            return map(quoted, values)
        if name in _TIME_COLUMNS:
            return [value or "" for value in values]
        # msgspec writes numbers many times as fast as `str` does.
        return msgspec.json.encode(values).decode()[1:-1].replace("null", "").split(",")

    csv.writer(stream).writerow(columns)
    for block in blocks:
        stream.write("\r\n".join(map(",".join, zip(*map(cells, columns, block), strict=True))) + "\r\n")


def print_table(stream: TextIO, columns: Sequence[str], blocks: Iterable[Block]) -> None:
    """For people. It leaves out the columns that are empty, and starts again with each block."""
    for block in blocks:
        shown = [
            _table_column(name, values)
            for name, values in zip(columns, block, strict=True)
            if values.count(None) < len(values)
        ]
        stream.write("\n".join(map(str.rstrip, map("  ".join, zip(*shown, strict=True)))) + "\n")


def _table_column(name: str, values: Sequence[Any]) -> list[str]:
    """Its name and its cells, all of one width."""
    if name in _TIME_COLUMNS:
        width = 16 if name == "start" else 19
        missing = "-".ljust(width)
        return [name.ljust(width), *[one[:width].replace("T", " ") if one else missing for one in values]]
    if name in _TEXT_COLUMNS:
        show, pad = printable, str.ljust
    else:
        show, pad = {"known": "{:.0%}", "in": "{}", "out": "{}"}.get(name, "{:.1f}").format, str.rjust
    cells = {value: "-" if value is None else show(value) for value in set(values)}
    width = max(len(name), *map(len, cells.values()))
    padded = {value: pad(cell, width) for value, cell in cells.items()}
    return [pad(name, width), *map(padded.__getitem__, values)]


PRINTERS: dict[str, Callable[[TextIO, Sequence[str], Iterable[Block]], None]] = {
    "table": print_table,
    "csv": print_csv,
    "jsonl": print_jsonl,
}
