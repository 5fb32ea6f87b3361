"""The history over HTTP: what `edgecount history` prints, and a usual week."""

import io
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from http import HTTPStatus
from itertools import islice
from pathlib import Path

from flask import Flask, Response, abort, request

from edgecount_runtime.analytics.tally import Series
from edgecount_runtime.errors import FileError
from edgecount_runtime.live.web.server import as_file, as_json
from edgecount_runtime.outputs.history import periods, report
from edgecount_runtime.outputs.history.store import HOUR, Period, Store, open_store
from edgecount_runtime.outputs.history.week import usual_week

MAX_ROWS = 200_000
"""An answer is made in memory, on a board that is busy counting."""


class HistoryRoutes:
    def __init__(self, path: Path, names: Mapping[str, str], zone: tzinfo | None) -> None:
        """`names` has each camera's name in the file, which other cameras may share."""
        self._path, self._names, self._zone = path, names, zone

    def add_to(self, app: Flask) -> None:
        app.get("/history.<any(json, csv):form>")(self._history)
        app.get("/events.<any(json, csv):form>")(self._events)
        app.get("/week.json")(self._week)

    def _history(self, form: str) -> Response:
        with self._store() as store:
            series, every = self._series(store), periods.parse_every(request.args.get("every", "1h"))
            blocks = report.tally_blocks(store, series, iter(self._periods(store, every, series)), self._zone)
            return _rows("history", form, report.COLUMNS, blocks)

    def _events(self, form: str) -> Response:
        with self._store() as store:
            events, cameras = store.events(*self._range()), self._cameras()
        own = [event._replace(camera=cameras[event.camera]) for event in events if event.camera in cameras]
        return _rows("events", form, report.EVENT_COLUMNS, report.event_blocks(own, self._zone))

    def _week(self) -> Response:
        with self._store() as store:
            series = self._series(store)
            return as_json(usual_week(store, series, self._periods(store, HOUR, series), self._zone))

    @contextmanager
    def _store(self) -> Iterator[Store]:
        try:
            with open_store(self._path) as store:
                yield store
        except FileError as error:
            abort(HTTPStatus.SERVICE_UNAVAILABLE, f"{self._path.name}: {error.args[1]}")
        except ValueError as error:
            abort(HTTPStatus.BAD_REQUEST, str(error))

    def _cameras(self) -> dict[str, str]:
        """Those that are asked for, by their names in the file."""
        wanted = request.args.get("camera")
        return {stored: name for name, stored in self._names.items() if wanted in (None, name)}

    def _series(self, store: Store) -> dict[int, Series]:
        cameras = self._cameras()
        return {
            number: series._replace(camera=cameras[series.camera])
            for number, series in store.series().items()
            if series.camera in cameras
            and request.args.get("kind", series.kind) == series.kind
            and request.args.get("name", series.name) == series.name
        }

    def _range(self) -> Period:
        since, until = request.args.get("from"), request.args.get("to", "now")
        return periods.parse_range(since, until, self._zone, time.time())

    def _periods(self, store: Store, every: int | None, series: Mapping[int, Series]) -> list[Period]:
        start, end = periods.recorded_part(store, *self._range(), self._zone, time.time())
        most = MAX_ROWS // max(1, len(series))
        if len(some := list(islice(periods.periods(start, end, every, self._zone), most + 1))) > most:
            raise ValueError(f"that is more than {MAX_ROWS:,} rows; ask for less time, or longer periods")
        return some


def _rows(name: str, form: str, columns: Sequence[str], blocks: Iterable[report.Block]) -> Response:
    if form == "json":
        return as_json([row for block in blocks for row in report.as_records(columns, block)])
    report.print_csv(text := io.StringIO(), columns, blocks)
    # Without the byte order mark, Excel garbles names that are not ASCII.
    return as_file(f"\ufeff{text.getvalue()}", f"{name}.csv", "text/csv")
