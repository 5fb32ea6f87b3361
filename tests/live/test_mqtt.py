import json
import os
import re
import socket
import ssl
from pathlib import Path

import jinja2
import pytest

from edgecount_runtime.outputs.mqtt.settings import Mqtt
from live_support import camera_table, halves, mqtt_table, scene
from scenarios.watch.rig import PASSWORD, Subscriber, free_port, start_broker, until
from support import run, tool

# From Home Assistant's mqtt/discovery.py: it ignores any other topic.
DISCOVERY = re.compile(r"homeassistant/sensor/[a-zA-Z0-9_-]+/config")


def sensors(listener):
    found = [json.loads(one.text) for one in list(listener.messages) if DISCOVERY.fullmatch(one.topic)]
    return {sensor["name"]: sensor for sensor in found}


def test_states_availability_and_a_broker_restart(watch, mjpeg, broker, keep):
    running = watch(camera_table(mjpeg.url, "a/b #1"), halves("+", "站 50%\n"), mqtt_table(broker.port))
    left = "site/a%2Fb %231/%2B"
    for _ in range(2):
        broker.close()
        running.next(status="ok")
        broker.start()
        listener = keep(Subscriber(broker))
        listener.next("site/status", "online")
        state = json.loads(listener.next(left).text)
        assert state.pop("timestamp") == pytest.approx(running.next()["timestamp"], abs=60)
        assert state == {"level": "medium", "count": 3, "people": 3, "people_per_m2": 1.5, "status": "ok"}
        listener.next("site/a%2Fb %231/站 50%25%0A", '"count": 12')
    assert keep(Subscriber(broker)).next("site/status") == ("site/status", "online", True)
    assert running.stop() == 0
    listener.next(left, '"level": "unknown"')
    listener.next("site/status", "offline")


def test_after_a_crash_the_broker_keeps_only_the_will(watch, mjpeg, broker, keep):
    listener = keep(Subscriber(broker))
    running = watch(camera_table(mjpeg.url), mqtt_table(broker.port))
    listener.next("site/door/all", "medium")
    running.close()
    listener.next("site/status", "offline")
    late = keep(Subscriber(broker))
    late.client.publish("end", "")
    until(lambda: ("end", "", False) in late.messages)
    assert late.messages[:-1] == [("site/status", "offline", True)]


def test_home_assistant_is_told_again_when_it_restarts(watch, mjpeg, broker, keep):
    first = keep(Subscriber(broker, "homeassistant/#"))
    watch(camera_table(mjpeg.url), halves("{{ 1 }}", "b"), mqtt_table(broker.port))
    until(lambda: len(sensors(first)) == 5)
    restarted = keep(Subscriber(broker))
    restarted.client.publish("homeassistant/status", "online")
    until(lambda: sensors(restarted) == sensors(first))
    assert len({sensor["unique_id"] for sensor in sensors(first).values()}) == 5
    assert {sensor["availability_topic"] for sensor in sensors(first).values()} == {"site/status"}

    assert {sensor["expire_after"] for sensor in sensors(first).values()} == {16}

    def values(status):
        return {
            name: jinja2.Template(sensor["value_template"]).render(
                value_json=json.loads(restarted.next(sensor["state_topic"], f'"{status}"').text)
            )
            for name, sensor in sensors(first).items()
        }

    assert values("ok") == {
        "{{ 1 }} level": "medium",
        "{{ 1 }} count": "3",
        "{{ 1 }} density": "1.5",
        "b level": "medium",
        "b count": "12",
    }
    mjpeg.picture = lambda: scene() * 0
    assert set(values("covered").values()) == {"None"}


def test_home_assistant_with_another_prefix_still_starts_on_its_own_topic(watch, mjpeg, broker, keep):
    first = keep(Subscriber(broker, "other/#"))
    watch(camera_table(mjpeg.url), mqtt_table(broker.port, 'discovery_prefix = "other"'))
    until(lambda: len(first.messages) == 3)
    first.client.publish("homeassistant/status", "online")
    until(lambda: len(first.messages) == 6)


def test_an_authority_with_no_key_usage_is_trusted_under_strict_defaults(keep, tmp_path, monkeypatch):
    def openssl(arguments):
        run(tool("openssl"), *arguments.split(), check=True)

    def as_python_3_13(default=ssl.create_default_context, **options):
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    openssl(f"req -x509 -extensions v3_ca {key} -subj /CN=authority -keyout ca.key -out ca.crt")
    openssl(f"req {key} -subj /CN=localhost -keyout server.key -out server.csr")
    openssl("x509 -req -in server.csr -CA ca.crt -CAkey ca.key -CAcreateserial -out server.crt")
    port = free_port()
    keep(start_broker(tmp_path, f"listener {port} 127.0.0.1", "certfile server.crt", "keyfile server.key"))

    def shake_hands(context):
        context.wrap_socket(
            socket.create_connection(("127.0.0.1", port)), server_hostname="localhost"
        ).close()

    with pytest.raises(ssl.SSLCertVerificationError):
        shake_hands(as_python_3_13(cafile="ca.crt"))
    monkeypatch.setattr(ssl, "create_default_context", as_python_3_13)
    shake_hands(Mqtt("localhost", tls=True, ca_file=Path("ca.crt")).tls_context())


@pytest.mark.parametrize(
    ("trust", "password", "outcome"),
    [
        ('ca_file = "broker.pem"', PASSWORD, "connected"),
        ('ca_file = "broker.pem"', "wrong-w0rd", "refused the connection: not authorized"),
        ("", PASSWORD, "certificate verify failed"),
    ],
)
def test_tls_with_a_password_and_a_client_certificate(watch, mjpeg, keep, tmp_path, trust, password, outcome):
    for name in "broker", "board":
        options = (
            "-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -addext subjectAltName=IP:127.0.0.1"
        )
        files = f"-subj /CN={name} -keyout {name}.key -out {name}.pem"
        run(tool("openssl"), "req", *options.split(), *files.split(), check=True)
    run(tool("mosquitto_passwd"), "-c", "-b", "passwords", "board", PASSWORD, check=True)
    port = free_port()
    secured = ["certfile broker.pem", "keyfile broker.key", "cafile board.pem", "require_certificate true"]
    broker = keep(start_broker(tmp_path, f"listener {port} 127.0.0.1", "password_file passwords", *secured))
    listener = keep(Subscriber(broker))
    login = 'username = "board"\npassword.env = "SECRET"\ncert_file = "board.pem"\nkey_file = "board.key"'
    table = mqtt_table(port, f"tls = true\nhome_assistant = false\n{login}\n{trust}")
    running = watch(camera_table(mjpeg.url), table, env=os.environ | {"SECRET": password})
    until(lambda: outcome in "".join(running.log))
    running.next(status="ok")
    wanted = {"site/status", "site/door/all", "site/door/camera/state"} if outcome == "connected" else set()
    until(lambda: {message.topic for message in list(listener.messages)} == wanted)
    assert running.stop() == 0
    assert "w0rd" not in "".join(running.log)


def test_a_silent_broker_holds_up_nothing(watch, mjpeg, keep):
    silent = keep(socket.create_server(("127.0.0.1", 0)))
    running = watch(camera_table(mjpeg.url), mqtt_table(silent.getsockname()[1]))
    running.next(status="ok")
    assert running.stop() == 0
