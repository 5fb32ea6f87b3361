"""Records, and the formats they are written in. Each is flushed as it comes."""

import csv
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from edgecount_runtime.errors import printable
from edgecount_runtime.model.card import Card
from edgecount_runtime.results import RESULT_OF_TASK, Result


@dataclass(frozen=True)
class Record:
    """What became of one image or video frame: a result, or an error."""

    source: str
    result: Result | None = None
    error: str | None = None
    frame: int | None = None
    time: float | None = None
    drawing: Path | None = None

    def fields(self, model: str, heads: bool = False) -> dict[str, Any]:
        """Its JSON object, without the fields that it lacks."""
        fields = {"source": self.source, "model": model, "frame": self.frame, "time": self.time}
        fields |= self.result.fields(heads) if self.result else {}
        fields |= {"error": self.error, "drawing": str(self.drawing) if self.drawing else None}
        return {name: value for name, value in fields.items() if value is not None}


class JsonLinesSink:
    def __init__(self, stream: TextIO, card: Card, heads: bool = False) -> None:
        self._stream, self._model, self._heads = stream, card.name, heads

    def __call__(self, record: Record) -> None:
        print(json.dumps(record.fields(self._model, self._heads)), file=self._stream, flush=True)


class CsvSink:
    def __init__(self, stream: TextIO, card: Card, heads: bool = False) -> None:
        self._stream, self._model, self._heads = stream, card.name, heads
        self._columns = RESULT_OF_TASK[card.task].columns(card, heads)
        self._write(["source", "model", "frame", "time", *self._columns, "error"])

    def __call__(self, record: Record) -> None:
        cells = record.result.cells(self._heads) if record.result else [None] * len(self._columns)
        self._write([record.source, self._model, record.frame, record.time, *cells, record.error])

    def _write(self, cells: list[str | float | None]) -> None:
        csv.writer(self._stream).writerow(map(spreadsheet_safe, cells))
        self._stream.flush()


class TableSink:
    """For people. The source comes last, so that rows line up without waiting for the longest."""

    def __init__(self, stream: TextIO, card: Card, heads: bool = False) -> None:
        """Heads and boxes are too long to read, so it leaves them out."""
        self._stream, self._columns = stream, RESULT_OF_TASK[card.task].columns(card)
        self._started = False

    def __call__(self, record: Record) -> None:
        if not record.result:
            return  # errors are on standard error, which the same terminal shows
        if not self._started:
            self._started = True
            self._write(self._columns, "source")
        cells = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in record.result.cells()]
        position = "" if record.frame is None else f"  frame {record.frame}, {record.time:.2f} s"
        self._write(cells, record.source + position)

    def _write(self, cells: list[str], source: str) -> None:
        named = zip(self._columns, cells, strict=True)
        padded = (cell.ljust(max(len(name), 6)) for name, cell in named if name != "boxes")
        print(printable("  ".join([*padded, source])), file=self._stream, flush=True)


SINKS: dict[str, Callable[[TextIO, Card, bool], Callable[[Record], None]]] = {
    "table": TableSink,
    "jsonl": JsonLinesSink,
    "csv": CsvSink,
}


def spreadsheet_safe(cell: object) -> object:
    """A leading apostrophe stops a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
