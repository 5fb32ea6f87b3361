"""A recording in a few lines."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from edgecount_runtime.analytics.tally import Tally
from edgecount_runtime.errors import printable
from edgecount_runtime.outputs.output import CameraInfo, Output, Reading, known_seconds
from edgecount_runtime.outputs.writer import NonBlockingWriter


class Summary:
    def __init__(self, camera: CameraInfo) -> None:
        self.camera = camera
        self._zones: defaultdict[str, Tally] = defaultdict(Tally)
        self._alerts: Counter[str | None] = Counter()
        self._seconds = self._known = 0.0
        self.latest: Reading | None = None

    def add(self, reading: Reading) -> None:
        if reading.time is None:
            return
        before, self.latest = self.latest or reading, reading
        elapsed = max(0, reading.time - (before.time or 0))
        held = known_seconds(before, reading, elapsed)
        self._seconds, self._known = self._seconds + elapsed, self._known + held
        self._alerts.update(event.zone for event in reading.events if event.event == "alert")
        for name, zone in reading.zones.items():
            if zone.count is not None:
                self._zones[name].add(Tally.of_zone(zone, reading.time, held))

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def _lines(self) -> Iterator[str]:
        alerts = f"; alerts: {self._alerts[None]}" if self._alerts[None] else ""
        yield f"{self.camera.name}: {self._seconds:.1f} s, of which {self._known:.1f} s counted{alerts}"
        for name, line in self.latest.lines.items() if self.latest else ():
            yield f"  line {name}: {line.entered} in, {line.exited} out"
        for zone in self.camera.zones:
            if (tally := self._zones[zone.name]).peak is None:
                continue
            parts = [f"mean {tally.mean:.1f}, peak {tally.peak:.1f} at {tally.peak_time:.1f} s"]
            if tally.median_wait is not None:
                parts.append(f"median wait {tally.median_wait:.1f} s, longest {tally.longest_wait:.1f} s")
            if zone.alert_above is not None:
                parts.append(f"alerts: {self._alerts[zone.name]}")
            yield f"  zone {zone.name}: {'; '.join(parts)}"


class SummaryPrinter(Output):
    """Writes each recording's summary at its end."""

    def __init__(self, writer: NonBlockingWriter, recordings: Sequence[CameraInfo]) -> None:
        self._writer, self._summaries = writer, {camera.name: Summary(camera) for camera in recordings}

    def send(self, reading: Reading) -> None:
        if summary := self._summaries.get(reading.camera):
            summary.add(reading)
            if reading.status == "off" and summary.latest:
                self._writer.write(f"{summary}\n")
                self._summaries[reading.camera] = Summary(summary.camera)  # it may be played again
