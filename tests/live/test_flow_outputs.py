"""Lines, waiting times and alerts in the command's outputs."""

import json
import os
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import jinja2
import numpy as np
import pytest

from edgecount_runtime.media.video import read_video
from live_support import (
    camera_table,
    film,
    get,
    line_table,
    mqtt_table,
    page_of,
    people_at,
    scene,
    write_site,
)
from scenarios.watch.rig import Subscriber, Watch, until
from support import EDGECOUNT, records, run

QUEUE = '[[camera.zone]]\nname = "queue"\nwaiting = true\nalert_above = 0\nalert_after = 0.5\n'


class Hook(HTTPServer):
    """Answers with `statuses` in turn, and then with 204."""

    def __init__(self, *statuses):
        super().__init__(("127.0.0.1", 0), _HookHandler)
        self.statuses, self.posts = list(statuses), []
        self.table = f'[webhook]\nurl = "http://127.0.0.1:{self.server_port}/hunter2?a=b"\n'
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _HookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((self.path, self.headers["Authorization"], body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.send_header("Location", "/elsewhere")
        self.end_headers()


@pytest.fixture
def recording(finder):
    clip = film([people_at((x, 60)) for x in range(20, 171, 10)])
    site = write_site(camera_table(clip), QUEUE, line_table())
    return lambda *options: run(*EDGECOUNT, "watch", "--config", site, "--model", finder.path, *options)


def cross(running, mjpeg):
    """Someone walks in, a step for each record."""
    for x in 60, 60, 60, 60, *range(60, 135, 6):
        mjpeg.picture = lambda x=x: people_at((x, 60))
        record = running.next(status="ok")
    return record


def test_a_recording_ends_with_a_summary_and_is_drawn(recording):
    done = recording("--draw", "drawn")
    assert (done.returncode, done.stdout.splitlines()[-2]) == (0, "  line gate: 1 in, 0 out")
    assert "alert: door: queue has 1 people  at 0.5 s" in done.stdout
    frames = list(read_video("drawn/clip.mp4", 1))
    assert [current.seconds for current in frames] == pytest.approx(np.arange(16) / 10)
    assert frames[-1].frame[110, 96].tolist() == pytest.approx([255, 255, 0], abs=70)
    assert not list(Path().rglob("*.sqlite"))


def test_its_records_stay_json_and_go_on_if_it_cannot_be_drawn(recording):
    Path("drawn").symlink_to("/proc/self")  # a folder in which nobody can write
    done = recording("--format", "jsonl", "--draw", "drawn")
    found = records(done.stdout)
    assert [found[0]["lines"], found[-1]["lines"]] == [{"gate": {"in": n, "out": 0}} for n in (0, 1)]
    assert {"longest_wait": 1.5, "alert": True}.items() <= found[-1]["zones"]["queue"].items()
    assert [event["zone"] for record in found for event in record.get("events", ())] == ["queue"]
    assert (done.returncode, done.stderr.count("not drawn"), "gate: 1 in" in done.stderr) == (1, 1, True)


def test_home_assistant_and_the_page_show_them_and_a_restart_keeps_today(
    watch, finder, mjpeg, broker, keep, cli
):
    listener, mjpeg.picture = keep(Subscriber(broker)), scene
    tables = camera_table(mjpeg.url), QUEUE, line_table("a/b"), mqtt_table(broker.port)
    # Far from midnight, wherever that is just now.
    zone = f'time_zone = "Etc/GMT{time.gmtime().tm_hour - 12:+}"'
    first = watch(zone, *tables, model=finder)
    assert cross(first, mjpeg)["today"] == {"a/b": {"in": 1, "out": 0}}
    assert json.loads(listener.next("site/events").text)["zone"] == "queue"
    assert first.stop() == 0

    listener, second = keep(Subscriber(broker)), watch(zone, *tables, model=finder)
    until(lambda: second.next(status="ok")["zones"]["queue"]["longest_wait"])
    until(lambda: any('"longest_wait": 1.' in one.text for one in list(listener.messages)))
    latest = {one.topic: json.loads(one.text) for one in list(listener.messages) if one.text.startswith("{")}
    sensors = {one["name"]: (topic.split("/")[1], one) for topic, one in latest.items() if "name" in one}
    values = {
        name: (kind, jinja2.Template(one["value_template"]).render(value_json=latest[one["state_topic"]]))
        for name, (kind, one) in sensors.items()
    }
    assert min(int(values.pop(f"queue {word} wait")[1]) for word in ("median", "longest")) >= 1
    assert values == {
        "camera alert": ("binary_sensor", "OFF"),
        "queue level": ("sensor", "low"),
        "queue count": ("sensor", "1"),
        "queue alert": ("binary_sensor", "ON"),
        "a/b in": ("sensor", "0"),
        "a/b in today": ("sensor", "1"),
        "a/b out": ("sensor", "0"),
        "a/b out today": ("sensor", "0"),
    }
    assert sensors["a/b in"][1]["state_class"] == "total_increasing"
    assert json.loads(get(f"{page_of(second)}state.json")[1])["cameras"][0]["lines"][0]["in"] == 1
    assert second.stop() == 0
    assert not any("events" in record for record in second.records)  # the alert was still raised
    rows = records(cli("history", "--config", "site.toml", "--every", "all", "--format", "jsonl").stdout)
    assert [(row["name"], row["peak"], row["in"]) for row in rows] == [("queue", 1, None), ("a/b", None, 1)]


def test_an_outage_reaches_the_records_mqtt_and_a_busy_webhook_once(watch, mjpeg, broker, keep):
    hook, listener, working = (
        keep(Hook(503, 200, 302)),
        keep(Subscriber(broker, "site/events")),
        mjpeg.picture,
    )
    tables = camera_table(mjpeg.url, timeout=1, alert_after=0.3), mqtt_table(broker.port)
    running = watch(*tables, hook.table + 'token.env = "TOKEN"', env=os.environ | {"TOKEN": "hunter2"})
    running.next(status="ok")
    mjpeg.picture = lambda: None
    running.next(status="lost"), running.next(status="lost")
    mjpeg.picture = working
    until(lambda: len(hook.posts) == 3 and len(listener.messages) == 2)
    assert running.stop() == 0
    alert, clear = events = [event for record in running.records for event in record.get("events", ())]
    assert [(one["event"], one["status"]) for one in events] == [("alert", "lost"), ("clear", "ok")]
    assert [json.loads(message.text) for message in listener.messages] == events
    bodies = [alert | {"text": "alert: door is lost"}] * 2 + [clear | {"text": "clear: door is ok"}]
    assert hook.posts == [("/hunter2?a=b", "Bearer hunter2", body) for body in bodies]
    assert "hunter2" not in "".join(running.log)


def test_a_silent_webhook_and_a_damaged_history_hold_nothing_up(watch, mjpeg, keep):
    silent, damaged = keep(socket.create_server(("127.0.0.1", 0))), Path("site.history.sqlite")
    damaged.write_text("my notes")
    hook = f'[webhook]\nurl = "http://127.0.0.1:{silent.getsockname()[1]}/"'
    running = watch(camera_table(mjpeg.url), QUEUE.replace("waiting = true", ""), hook)
    keep(silent.accept()[0])
    mjpeg.picture = lambda: scene(1)
    running.next(count=1)
    assert (running.stop(), damaged.read_text()) == (0, "my notes")
    log = "".join(running.log)
    assert (log.count("site.history.sqlite: is damaged"), "events not delivered: 1" in log) == (1, True)


def test_one_source_has_a_history_under_its_own_name(mjpeg, counter, keep, cli):
    for options in ["--no-history"], []:
        assert cli("history").exit_code == 1
        running = keep(Watch(mjpeg.url, "--model", counter.path, "--port", 0, *options))
        running.next(status="ok")
        assert running.stop() == 0
    (row,) = records(cli("history", "--from", "1h", "--every", "all", "--format", "jsonl").stdout)
    assert (row["camera"], row["peak"]) == (mjpeg.url, 15)
