"""Readings on standard output."""

import json
import time
from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, Metric

from edgecount_runtime.errors import printable
from edgecount_runtime.outputs.output import Output, Reading
from edgecount_runtime.outputs.writer import NonBlockingWriter


class _Printer(Output):
    def __init__(self, writer: NonBlockingWriter, model: str) -> None:
        self._writer, self._model = writer, model
        self._shown: dict[tuple[str, str], tuple[str, str]] = {}

    def flush(self) -> bool:
        return self._writer.drain()

    def metrics(self) -> Iterator[Metric]:
        meaning = "Records that standard output did not take."
        yield CounterMetricFamily("edgecount_dropped_records", meaning, self._writer.dropped)

    def close(self) -> None:
        self._writer.finish()


class RecordPrinter(_Printer):
    """JSON Lines."""

    def send(self, reading: Reading) -> None:
        if reading.status != "off":
            self._writer.write(json.dumps(reading.fields(self._model)) + "\n")


class ChangePrinter(_Printer):
    """For people and journals: a line only when a zone's light changes, or an alert does."""

    def send(self, reading: Reading) -> None:
        when = time.strftime("%F %T", time.localtime(reading.timestamp))
        position = "" if reading.time is None else f"  at {reading.time:.1f} s"
        for name, zone in reading.zones.items():
            place, light = (reading.camera, name), (zone.level, reading.status)
            if reading.status != "off" and light != self._shown.get(place):
                self._shown[place] = light
                detail = reading.status if zone.count is None else f"{zone.count:.1f}"
                line = f"{when}  {zone.level:7}  {detail:>7}  {reading.camera}: {name}{position}"
                self._writer.write(f"{printable(line)}\n")
        for event in reading.events:
            self._writer.write(f"{when}  {printable(str(event))}{position}\n")


PRINTERS: dict[str, type[RecordPrinter | ChangePrinter]] = {"table": ChangePrinter, "jsonl": RecordPrinter}
