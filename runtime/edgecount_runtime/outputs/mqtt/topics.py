"""MQTT's topics, and their description for Home Assistant."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from edgecount_runtime.analytics.zones import Zone
from edgecount_runtime.model.card import LEVELS, Task
from edgecount_runtime.outputs.mqtt.settings import Mqtt
from edgecount_runtime.outputs.output import CameraInfo

_ALERT: dict[str, Any] = {
    "device_class": "problem",
    "value_template": "{{ 'ON' if value_json.alert else 'OFF' }}",
}


def status_topic(mqtt: Mqtt) -> str:
    return f"{mqtt.topic}/status"


def zone_topic(mqtt: Mqtt, camera: str, zone: str) -> str:
    return f"{mqtt.topic}/{_one_level(camera)}/{_one_level(zone)}"


def line_topic(mqtt: Mqtt, camera: str, line: str) -> str:
    """One level deeper than a zone's, so that no zone's name can clash with it."""
    return f"{mqtt.topic}/{_one_level(camera)}/line/{_one_level(line)}"


def camera_topic(mqtt: Mqtt, camera: str) -> str:
    return f"{mqtt.topic}/{_one_level(camera)}/camera/state"


def events_topic(mqtt: Mqtt) -> str:
    return f"{mqtt.topic}/events"


def birth_topics(mqtt: Mqtt) -> set[str]:
    """Where Home Assistant says that it has started. Its own does not follow its discovery prefix."""
    return {"homeassistant/status", f"{mqtt.discovery_prefix}/status"}


def identifier(topic: str) -> str:
    """Stable, and within the 23 letters and digits that every broker takes for a client."""
    return "edgecount" + hashlib.sha256(topic.encode()).hexdigest()[:14]


def discovery(mqtt: Mqtt, cameras: Sequence[CameraInfo], task: Task) -> Iterator[tuple[str, dict[str, Any]]]:
    """The topic and message of each sensor. A camera is a device."""
    for camera in cameras:
        device = {"identifiers": [identifier(zone_topic(mqtt, camera.name, ""))], "name": camera.name}
        expiry = {"expire_after": math.ceil(3 * camera.lifetime)}
        # A lost camera can be silent for long, and its alert must stay.
        sensors = [(camera_topic(mqtt, camera.name), "camera", "alert", _ALERT)]
        for zone in camera.zones:
            topic = zone_topic(mqtt, camera.name, zone.name)
            sensors += [(topic, zone.name, word, one | expiry) for word, one in _zone_sensors(zone, task)]
        for line in camera.lines:
            topic = line_topic(mqtt, camera.name, line.name)
            sensors += [(topic, line.name, word, one | expiry) for word, one in _line_sensors()]
        for topic, name, word, settings in sensors:
            unique_id = f"{identifier(topic)}_{word.replace(' ', '_')}"
            message = {
                "name": f"{name} {word}",
                "unique_id": unique_id,
                "device": device,
                "state_topic": topic,
                "availability_topic": status_topic(mqtt),
            }
            component = "binary_sensor" if word == "alert" else "sensor"
            yield f"{mqtt.discovery_prefix}/{component}/{unique_id}/config", message | settings


def _zone_sensors(zone: Zone, task: Task) -> Iterator[tuple[str, dict[str, Any]]]:
    """Home Assistant reads a template's `None` as unknown."""
    level = "{{ None if value_json.level == 'unknown' else value_json.level }}"
    yield "level", {"device_class": "enum", "options": LEVELS, "value_template": level}
    if task != "level":
        yield "count", _measurement("{{ value_json.people }}", "people", digits=0)
    if zone.area:
        density = f"None if value_json.people is none else (value_json.people / {zone.area:f}) | round(3)"
        yield "density", _measurement("{{ " + density + " }}", "people/m²", digits=2)
    for word in ("median", "longest") if zone.waiting else ():
        value = f"value_json.{word}_wait"
        template = "{{ " + f"None if {value} is none else {value} | int" + " }}"
        yield f"{word} wait", _measurement(template, "s", digits=0) | {"device_class": "duration"}
    if zone.alert_above is not None:
        yield "alert", _ALERT


def _line_sensors() -> Iterator[tuple[str, dict[str, Any]]]:
    """Statistics come from the totals since the start, whose only fall is to zero."""
    for way in "in", "out":
        total = {"value_template": "{{ value_json['" + way + "'] }}", "unit_of_measurement": "people"}
        yield way, total | {"state_class": "total_increasing"}
        yield f"{way} today", total | {"value_template": "{{ value_json.today['" + way + "'] }}"}


def _measurement(template: str, unit: str, digits: int) -> dict[str, Any]:
    return {
        "state_class": "measurement",
        "value_template": template,
        "unit_of_measurement": unit,
        "suggested_display_precision": digits,
    }


def _one_level(name: str) -> str:
    """Percent-encode what MQTT would act on or refuse."""
    return "".join(char if char.isprintable() and char not in "%/+#" else quote(char, "") for char in name)
