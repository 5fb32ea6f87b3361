"""Readings as lines of text."""

import json
import time
from collections.abc import Callable

from edgecount_runtime.errors import printable
from edgecount_runtime.live.readings import UNKNOWN, Reading
from edgecount_runtime.media.address import public_name


def json_line(reading: Reading, before: Reading, model: str) -> str:
    """The record that `predict` would give, and the camera's status and zones."""
    fields = {
        "source": public_name(reading.camera.source),
        "model": model,
        "camera": reading.camera.name,
        "timestamp": round(reading.timestamp, 3),
        "frame": reading.number,
        "time": reading.seconds and round(reading.seconds, 3),
        "status": reading.status,
        **(reading.result.fields() if reading.result else {"level": UNKNOWN}),
        "error": reading.error,
        "zones": {name: vars(zone) for name, zone in reading.zones.items()},
    }
    return json.dumps({name: value for name, value in fields.items() if value is not None}) + "\n"


def changed_lights(reading: Reading, before: Reading, model: str) -> str:
    """For people and journals: a line only when a zone's light changes."""
    when = time.strftime("%F %T", time.localtime(reading.timestamp))
    position = "" if reading.seconds is None else f"  at {reading.seconds:.1f} s"
    lines = ""
    for name, zone in reading.zones.items():
        if (zone.level, reading.status) != (before.zones[name].level, before.status):
            detail = reading.status if zone.count is None else f"{zone.count:.1f}"
            lines += printable(
                f"{when}  {zone.level:7}  {detail:>7}  {reading.camera.name}: {name}{position}"
            )
            lines += "\n"
    return lines


FORMATS: dict[str, Callable[[Reading, Reading, str], str]] = {"table": changed_lights, "jsonl": json_line}
