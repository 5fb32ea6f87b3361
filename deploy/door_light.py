"""A green, yellow and red light that shows one zone. It is dark whenever the level is not known.

pip install gpiozero paho-mqtt
python door_light.py BROKER 'edgecount/central/Platform 1/Door A'

MQTT_USERNAME and MQTT_PASSWORD are read from the environment.
"""

import argparse
import json
import os
import queue

from gpiozero import TrafficLights
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

COLOURS = {"low": "green", "medium": "amber", "high": "red"}


def connect(host: str, port: int, topic: str, ca_file: str | None, levels: queue.SimpleQueue[str]) -> Client:
    client = Client(CallbackAPIVersion.VERSION2)
    client.username_pw_set(os.environ.get("MQTT_USERNAME"), os.environ.get("MQTT_PASSWORD"))
    if ca_file:
        client.tls_set(ca_file)
    client.on_connect = lambda *_: client.subscribe(topic)
    client.on_message = lambda _client, _data, message: levels.put(json.loads(message.payload)["level"])
    client.suppress_exceptions = True  # a stray message must not end the subscription
    client.reconnect_delay_set(1, 2)
    client.connect_async(host, port, keepalive=5)
    client.loop_start()
    return client


def show_next(lights: TrafficLights, levels: queue.SimpleQueue[str], patience: float = 6) -> None:
    """Silence, from a dead board, broker or network, turns the light off."""
    try:
        colour = COLOURS.get(levels.get(timeout=patience))
    except queue.Empty:
        colour = None
    lights.value = tuple(name == colour for name in lights.namedtuple._fields)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("broker")
    parser.add_argument("topic")
    parser.add_argument("--port", type=int, default=1883)
    parser.add_argument("--ca-file", help="turns TLS on")
    parser.add_argument("--patience", type=float, default=6, help="seconds; more than the camera's 1 / rate")
    options = parser.parse_args()
    levels: queue.SimpleQueue[str] = queue.SimpleQueue()
    connect(options.broker, options.port, options.topic, options.ca_file, levels)
    with TrafficLights(red=17, amber=27, green=22) as lights:  # GPIO numbers
        while True:
            show_next(lights, levels, options.patience)
