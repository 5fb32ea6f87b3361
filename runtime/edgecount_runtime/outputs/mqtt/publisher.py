"""Publishing readings to an MQTT broker, which may come and go."""

import json
import logging
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode
from prometheus_client.core import GaugeMetricFamily, Metric

from edgecount_runtime.analytics.smoothing import WholeCount
from edgecount_runtime.errors import describe
from edgecount_runtime.model.card import Task
from edgecount_runtime.outputs.mqtt.settings import Mqtt
from edgecount_runtime.outputs.mqtt.topics import (
    birth_topics,
    camera_topic,
    discovery,
    events_topic,
    identifier,
    line_topic,
    status_topic,
    zone_topic,
)
from edgecount_runtime.outputs.output import MAX_WAITING_EVENTS, CameraInfo, Output, Reading

_KEEPALIVE_SECONDS = 4
_PATIENCE_SECONDS = 0.5

log = logging.getLogger(__name__)


class Publisher(Output):
    """Readings are neither retained nor queued: an old one would light a door wrongly."""

    def __init__(self, settings: Mqtt, cameras: Sequence[CameraInfo], task: Task) -> None:
        self._settings, self._cameras, self._task = settings, cameras, task
        self._discovery: dict[str, str] = {}
        self._describe()
        self._whole_counts: defaultdict[str, WholeCount] = defaultdict(WholeCount)
        self._problem: str | None = None
        self._answered = threading.Event()
        # With a fixed name, the broker ends our last connection, will and all, before it takes the next.
        self._client = client = Client(CallbackAPIVersion.VERSION2, identifier(settings.topic))
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail, client.on_disconnect = self._on_connect_fail, self._on_disconnect
        client.username_pw_set(settings.username, settings.password.read() if settings.password else None)
        if context := settings.tls_context():
            client.tls_set_context(context)
        client.will_set(status_topic(settings), "offline", qos=1, retain=True)
        client.max_queued_messages_set(MAX_WAITING_EVENTS)
        client.reconnect_delay_set(1, 2)
        port = settings.port or (8883 if settings.tls else 1883)
        client.connect_async(settings.host, port, _KEEPALIVE_SECONDS)
        client.loop_start()
        self._answered.wait(_PATIENCE_SECONDS)  # or a file's first readings would go nowhere

    def metrics(self) -> Iterator[Metric]:
        connected = self._client.is_connected()
        yield GaugeMetricFamily("edgecount_mqtt_connected", "1 while the broker is connected.", connected)

    def send(self, reading: Reading) -> None:
        shared = {"status": reading.status, "timestamp": round(reading.timestamp, 3)}
        for topic, state in self._states(reading):
            if self._client.is_connected():
                self._client.publish(topic, json.dumps(state | shared))
        for event in reading.events:  # paho keeps these until the broker has them
            self._client.publish(events_topic(self._settings), json.dumps(event._asdict()), qos=1)

    def redraw(self) -> None:
        self._describe()
        if self._client.is_connected():
            self._announce()

    def _describe(self) -> None:
        """An empty message has Home Assistant remove a sensor that is gone."""
        sensors = (
            discovery(self._settings, self._cameras, self._task) if self._settings.home_assistant else ()
        )
        messages = {topic: json.dumps(message) for topic, message in sensors}
        self._discovery = dict.fromkeys(self._discovery, "") | messages

    def _states(self, reading: Reading) -> Iterator[tuple[str, dict[str, Any]]]:
        for name, zone in reading.zones.items():
            topic = zone_topic(self._settings, reading.camera, name)
            yield topic, zone.fields() | {"people": self._whole_counts[topic](zone.count, reading.time or 0)}
        for name, line in reading.lines.items():
            today = {"today": reading.today.get(name, line).fields()}
            yield line_topic(self._settings, reading.camera, name), {**line.fields(), **today}
        yield camera_topic(self._settings, reading.camera), {"alert": reading.alert}

    def close(self) -> None:
        """If the broker does not take `offline` in time, it sends the will when the process ends."""
        self._client.on_disconnect = None
        offline = self._client.publish(status_topic(self._settings), "offline", qos=1, retain=True)
        with suppress(RuntimeError, ValueError):  # not connected, or the queue is full
            offline.wait_for_publish(_PATIENCE_SECONDS)
            if offline.is_published():
                self._client.disconnect()

    def _on_connect(self, client: Client, _data: object, _flags: object, code: ReasonCode, _: object) -> None:
        if code.is_failure:
            self._report(f"refused the connection: {str(code).lower()}")
            return
        log.info("MQTT broker %s: connected; publishing under %s/", self._settings.host, self._settings.topic)
        client.publish(status_topic(self._settings), "online", qos=1, retain=True)
        if self._discovery:
            client.subscribe([(topic, 0) for topic in birth_topics(self._settings)])
            self._announce()
        self._problem = None
        self._answered.set()

    def _on_message(self, _client: Client, _data: object, message: MQTTMessage) -> None:
        if message.payload == b"online":  # Home Assistant has started
            self._announce()

    def _on_connect_fail(self, *_: object) -> None:
        self._report(describe(sys.exception()))  # paho calls this as it handles the error

    def _on_disconnect(self, *_: object) -> None:
        if not self._problem:
            self._report("closed the connection")

    def _announce(self) -> None:
        for topic, message in self._discovery.items():
            self._client.publish(topic, message)

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            log.warning("MQTT broker %s: %s; trying again", self._settings.host, problem)
        self._problem = problem
        self._answered.set()
