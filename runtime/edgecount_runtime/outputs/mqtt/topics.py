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


def status_topic(mqtt: Mqtt) -> str:
    return f"{mqtt.topic}/status"


def zone_topic(mqtt: Mqtt, camera: str, zone: str) -> str:
    return f"{mqtt.topic}/{_one_level(camera)}/{_one_level(zone)}"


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
                    "expire_after": math.ceil(3 * camera.lifetime),
                }
                yield f"{mqtt.discovery_prefix}/sensor/{unique_id}/config", message | settings


def _sensors(zone: Zone, task: Task) -> Iterator[tuple[str, dict[str, Any]]]:
    """Home Assistant reads a template's `None` as unknown."""
    level = "{{ None if value_json.level == 'unknown' else value_json.level }}"
    yield "level", {"device_class": "enum", "options": LEVELS, "value_template": level}
    if task != "level":
        yield "count", _measurement("{{ value_json.people }}", "people", digits=0)
    if zone.area:
        density = f"None if value_json.people is none else (value_json.people / {zone.area:f}) | round(3)"
        yield "density", _measurement("{{ " + density + " }}", "people/m²", digits=2)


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
