import json
import queue
import runpy
import shutil
import sys
from pathlib import Path

from gpiozero import TrafficLights
from gpiozero.pins.mock import MockFactory

from edgecount_bench.runners.qemu import IMAGE
from edgecount_runtime.model.autotune import autotune_path
from live_support import camera_table, mqtt_table, scene
from scenarios.watch.rig import until
from support import ROOT, run, tool


def test_the_door_light_follows_its_zone_and_goes_dark_in_silence(watch, mjpeg, broker, keep):
    example, pins, levels = runpy.run_path(ROOT / "deploy/door_light.py"), MockFactory(), queue.SimpleQueue()
    lights = keep(TrafficLights(red=17, amber=27, green=22, pin_factory=pins))
    running = watch(camera_table(mjpeg.url), mqtt_table(broker.port))
    client = example["connect"]("127.0.0.1", broker.port, "site/door/all", None, levels)

    def lit(patience=60):
        example["show_next"](lights, levels, patience)
        return [pin for pin in (17, 27, 22) if pins.pin(pin).state]

    for picture, wanted in (scene(1), [22]), (scene(12), [27]), (scene() * 0, []), (scene(25), [17]):
        mjpeg.picture = picture.copy
        until(lambda wanted=wanted: lit() == wanted)
    running.close()
    until(lambda: lit(patience=0.2) == [])
    client.disconnect()


def test_systemd_accepts_the_unit(tmp_path):
    unit = (ROOT / "deploy/edgecount.service").read_text()
    (tmp_path / "edgecount.service").write_text(unit.replace("/opt/edgecount/bin/edgecount", sys.executable))
    done = run(tool("systemd-analyze"), "verify", tmp_path / "edgecount.service")
    assert (done.returncode, "edgecount" in done.stderr) == (0, False), done.stderr


def test_the_unit_can_write_its_site_file_and_finds_a_saved_tuning_beside_it(monkeypatch):
    lines = (ROOT / "deploy/edgecount.service").read_text().splitlines()
    unit = dict(line.split("=", 1) for line in lines if "=" in line and not line.startswith("#"))
    monkeypatch.setenv(*unit["Environment"].split("="))
    assert (
        Path(unit["ExecStart"].split()[-1]).parent == Path(unit["ReadWritePaths"]) == autotune_path().parent
    )


def test_compose_accepts_its_file():
    shutil.copy(ROOT / "deploy/compose.yaml", ".")
    Path("secrets.env").write_text("CAMERA_PASSWORD='a#b'\n")
    done = run(tool("docker-compose"), "--project-name", "site", "config", "--format", "json")
    assert done.returncode == 0, done.stderr
    service = json.loads(done.stdout)["services"]["edgecount"]
    assert (service["image"], service["environment"]["CAMERA_PASSWORD"]) == (IMAGE, "a#b")
    writable = [volume["target"] for volume in service["volumes"] if not volume.get("read_only")]
    assert writable == [str(Path(service["command"][-1]).parent), service["environment"]["STATE_DIRECTORY"]]
