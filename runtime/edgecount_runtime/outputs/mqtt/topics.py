"""MQTT's topics, and their description for Home Assistant."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import quote

from edgecount_runtime.analytics.zones import Zone
from edgecount_runtime.model.card import LEVELS, Task
from edgecount_runtime.outputs.mqtt.settings import Mqtt
from edgecount_runtime.outputs.output import CameraInfo


def status_topic(mqtt: Mqtt) -> str:
    return f"{mqtt.topic}/status"


def zone_topic(mqtt: Mqtt, camera: str, zone: str) -> str:
    return f"{mqtt.topic}/{_one_level(camera)}/{_one_level(zone)}"


def identifier(topic: str) -> str:
    """Stable, and within the 23 letters and digits that every broker takes for a client."""
    return "edgecount" + hashlib.sha256(topic.encode()).hexdigest()[:14]


def discovery(mqtt: Mqtt, cameras: Sequence[CameraInfo], task: Task) -> Iterator[tuple[str, dict[str, Any]]]:
    """The topic and message of each sensor. A camera is a device."""
    for camera in cameras:
        device = {"identifiers": [identifier(zone_topic(mqtt, camera.name, ""))], "name": camera.name}
        for zone in camera.zones:
            topic = zone_topic(mqtt, camera.name, zone.name)
            for word, settings in _sensors(zone, task):
                unique_id = f"{identifier(topic)}_{word}"
                message = {
                    "name": f"{zone.name} {word}",
                    "unique_id": unique_id,
                    "device": device,
                    "state_topic": topic,
                    "availability_topic": status_topic(mqtt),
                }
                yield f"{mqtt.discovery_prefix}/sensor/{unique_id}/config", message | settings


def _sensors(zone: Zone, task: Task) -> Iterator[tuple[str, dict[str, Any]]]:
    """Home Assistant reads a template's `None` as unknown."""
    level = "{{ None if value_json.level == 'unknown' else value_json.level }}"
    yield "level", {"device_class": "enum", "options": LEVELS, "value_template": level}
    if task != "level":
        yield "count", _measurement("{{ value_json.count }}", "people", digits=0)
    if zone.area:
        yield "density", _measurement("{{ value_json.people_per_m2 }}", "people/m²", digits=2)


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
