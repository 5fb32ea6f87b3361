import base64
import json
import os
import re
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from live_support import (
    camera_table,
    film,
    get,
    halves,
    line_table,
    mqtt_table,
    page_of,
    people_at,
    save_layout,
    scene,
)
from scenarios.watch.rig import Subscriber, Watch, until
from support import ROOT, run, tool

AWKWARD = '<img src=x onerror="document.title=1">\\\n站'
TOKEN = "sixteen-letters-or-more"


def samples(page):
    families = text_string_to_metric_families(get(f"{page}metrics")[1].decode())
    return {
        (one.name, *map(one.labels.get, sorted(one.labels))): one.value
        for family in families
        for one in family.samples
    }


def test_metrics_pass_promtool_are_documented_and_never_stale(watch, mjpeg, broker, finder):
    mjpeg.picture = lambda: people_at(*((x, y) for x in (30, 150) for y in (20, 64, 108)))
    zones = halves(AWKWARD) + "waiting = true\nalert_above = 9\nthresholds = [2, 4]\n"
    running = watch(camera_table(mjpeg.url), zones, line_table(), mqtt_table(broker.port), model=finder)
    page = page_of(running)
    running.next(status="ok")
    until(lambda: samples(page)["edgecount_mqtt_connected",])
    until(lambda: samples(page).get(("edgecount_zone_longest_wait_seconds", "door", "right")))
    checked = run(tool("promtool"), "check", "metrics", input=get(f"{page}metrics")[1].decode())
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    found = samples(page)
    assert found["edgecount_zone_people", "door", AWKWARD] == 3
    assert found["edgecount_zone_people_per_square_meter", "door", AWKWARD] == 1.5
    assert found["edgecount_zone_level", "door", "medium", "right"] == 1
    assert found["edgecount_camera_frames_total", "door"] > 0
    documented = re.findall(r"^\| `(edgecount_\w+)", (ROOT / "docs/watching.md").read_text(), re.MULTILINE)
    assert {name for name, *_ in found if not name.startswith("process_")} == set(documented)

    mjpeg.picture = lambda: scene() * 0
    running.next(status="covered")
    found = samples(page)
    assert not [name for name, *_ in found if "people" in name or "wait" in name]
    assert {key[2] for key in found if key[0].endswith(("level", "status")) and found[key]} == {
        "unknown",
        "covered",
    }


def test_without_a_token_only_loopback_names_are_answered(watch, mjpeg):
    page = page_of(watch(camera_table(mjpeg.url)))
    assert page.startswith("http://127.0.0.1:")
    hosts = {"localhost:1": 200, "[::1]:1": 200, "127.0.0.1": 200, "rebound.example": 403}
    assert {host: get(f"{page}state.json", Host=host)[0] for host in hosts} == hosts
    assert [get(page + path)[0] for path in ("web.py", "pictures/1.jpg")] == [404, 404]


def test_a_token_guards_every_path(watch, mjpeg):
    running = watch(camera_table(mjpeg.url), web='token.env = "TOKEN"', env=os.environ | {"TOKEN": TOKEN})
    running.next(status="ok")
    basic = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    offers = {"": 401, "Bearer é": 401, "Basic !a": 401, f"Bearer {TOKEN}": 200, f"Basic {basic}": 200}
    until(lambda: Path("site.history.sqlite").exists())
    for path in (
        "",
        "state.json",
        "metrics",
        "pictures/0.jpg",
        "layouts/0.toml",
        "history.csv",
        "shared/base.css",
    ):
        assert {offer: get(page_of(running) + path, Authorization=offer)[0] for offer in offers} == offers


def test_a_saved_layout_is_used_at_once_by_every_output(watch, mjpeg, broker, finder, keep):
    mjpeg.picture = lambda: people_at((30, 60))
    listener = keep(Subscriber(broker))
    crowded = '[[camera.zone]]\nname = "old"\nalert_above = 0\nalert_after = 0\n'
    stays = '[[camera.zone]]\nname = "stays"\nwaiting = true\n'
    running = watch(camera_table(mjpeg.url), crowded, stays, mqtt_table(broker.port), model=finder)
    until(lambda: any('"old alert"' in one.text for one in listener.messages))
    sensors = {one.topic for one in listener.messages if '"name": "old' in one.text}
    page, old = page_of(running), listener.next("site/events", "alert")
    until(lambda: running.next(status="ok")["zones"]["stays"]["longest_wait"] >= 1)

    zones = [
        {"name": "stays", "waiting": True},
        {"name": "right", "polygon": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]},
    ]
    save_layout(page, zone=zones, line=[{"name": "gate", "points": [[0.5, 1], [0.5, 0]]}])
    record = running.next(status="ok")
    assert (set(record["zones"]), record["zones"]["right"]["count"]) == ({"stays", "right"}, 0)
    assert record["zones"]["stays"]["longest_wait"] >= 1
    assert json.loads(listener.next("site/events", "clear").text)["zone"] == json.loads(old.text)["zone"]

    for x in range(30, 160, 10):
        mjpeg.picture = lambda x=x: people_at((x, 60))
        running.next(status="ok")
    until(lambda: running.next(status="ok")["lines"]["gate"]["in"] == 1)
    moved, everything = [{"name": "gate", "points": [[0.2, 1], [0.2, 0]]}], [[0, 0], [1, 0], [1, 1], [0, 1]]
    save_layout(page, zone=zones, line=moved, ignore=[everything])
    record = running.next(status="ok", count=0)
    assert record["lines"] == record["today"] == {"gate": {"in": 1, "out": 0}}
    assert (samples(page)["edgecount_line_crossings_total", "door", "in", "gate"], mjpeg.connections) == (
        1,
        1,
    )

    listener = keep(Subscriber(broker, "homeassistant/#"))
    listener.client.publish("homeassistant/status", "online")
    until(lambda: any('"gate in"' in one.text for one in listener.messages))
    assert sensors == {one.topic for one in listener.messages if not one.text} != set()


def test_a_recording_loops_at_its_own_speed_and_takes_a_layout(keep, counter):
    running = keep(Watch(film([scene(3, 12)] * 12), "--loop", "--port", 0, "--model", counter.path))
    save_layout(page_of(running), zone=[{"name": "left", "polygon": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]}])
    starts = [running.next(frame=0) for _ in range(2)]
    assert starts[1]["timestamp"] - starts[0]["timestamp"] >= 1
    assert (starts[1]["zones"]["left"]["count"], running.stop()) == (3, 0)
