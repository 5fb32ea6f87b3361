"""Readings as Prometheus metrics."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

from edgecount_runtime.analytics.health import Status
from edgecount_runtime.analytics.zones import UNKNOWN, Wait
from edgecount_runtime.model.card import LEVELS
from edgecount_runtime.outputs.output import Output, Reading


class Metrics(Output):
    """Made afresh at each scrape, so a count that is unknown is absent, and never stale."""

    def __init__(self, outputs: Sequence[Output]) -> None:
        """It gives the metrics of all `outputs`, of which it is one."""
        self._outputs = outputs
        self._latest: dict[str, Reading] = {}
        self._frames: Counter[str] = Counter()
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)

    def send(self, reading: Reading) -> None:
        self._latest[reading.camera] = reading
        self._frames[reading.camera] += reading.picture is not None

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        for output in self._outputs:
            yield from output.metrics()

    def metrics(self) -> Iterator[Metric]:
        people = _gauge("zone_people", "Smoothed count of people.", "camera", "zone")
        per_m2 = _gauge("zone_people_per_square_meter", "Smoothed count over area.", "camera", "zone")
        levels = _gauge("zone_level", "1 for the level that the light shows.", "camera", "zone", "level")
        statuses = _gauge("camera_status", "1 for the camera's status.", "camera", "status")
        stamps = _gauge("camera_reading_timestamp_seconds", "When the latest reading began.", "camera")
        frames = CounterMetricFamily("edgecount_camera_frames", "Frames processed.", labels=["camera"])
        medians = _gauge("zone_median_wait_seconds", "Median time in the zone so far.", "camera", "zone")
        longest = _gauge("zone_longest_wait_seconds", "Longest time in the zone so far.", "camera", "zone")
        zone_alerts = _gauge("zone_alert", "1 while the zone's alert is raised.", "camera", "zone")
        camera_alerts = _gauge("camera_alert", "1 while the camera's alert is raised.", "camera")
        overloads = _gauge("camera_overloaded", "1 while it is counted at less than its rate.", "camera")
        crossings = CounterMetricFamily(
            "edgecount_line_crossings", "People who crossed.", labels=["camera", "line", "direction"]
        )
        for camera, reading in self._latest.copy().items():
            camera_alerts.add_metric([camera], reading.alert)
            overloads.add_metric([camera], reading.overloaded)
            for name, line in reading.lines.items():
                for direction, total in line.fields().items():
                    crossings.add_metric([camera, name, direction], total)
            frames.add_metric([camera], self._frames[camera])
            stamps.add_metric([camera], reading.timestamp)
            for status in get_args(Status):
                statuses.add_metric([camera, status], status == reading.status)
            for name, zone in reading.zones.items():
                for level in *LEVELS, UNKNOWN:
                    levels.add_metric([camera, name, level], level == zone.level)
                values = zone.count, zone.people_per_m2, zone.alert, *(zone.wait or Wait())
                for gauge, value in zip((people, per_m2, zone_alerts, medians, longest), values, strict=True):
                    if value is not None:
                        gauge.add_metric([camera, name], value)
        yield from (people, per_m2, levels, statuses, stamps, frames)
        yield from (medians, longest, zone_alerts, camera_alerts, overloads, crossings)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"edgecount_{name}", meaning, labels=labels)
