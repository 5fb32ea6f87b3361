"""The command, on files and on cameras that fail."""

import fcntl
import json
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest

from live_support import camera_table, film, get, halves, mqtt_table, page_of, scene, write_site
from scenarios.watch.rig import DEADLINE, PASSWORD, Subscriber, Watch, until
from support import EDGECOUNT, records, run, tool, write_video

UNKNOWN = {"level": "unknown", "count": None, "people_per_m2": None}


def test_a_file_gives_predicts_record_for_every_frame_and_stores_nothing(cli, tmp_path):
    options = [write_video("clip.mp4", 9, (320, 240)), "--model", "mcnet", "--format", "jsonl"]
    done = run(*EDGECOUNT, "watch", *options)
    found, wanted = records(done.stdout), records(cli("predict", *options).stdout)
    assert (done.returncode, len(found)) == (0, 9)
    assert [{key: record[key] for key in wanted[0]} for record in found] == wanted
    assert found[0]["zones"] == {"all": UNKNOWN | {"level": wanted[0]["level"]}}
    assert [path.name for path in tmp_path.rglob("*")] == ["clip.mp4"]


def test_a_file_at_a_rate_in_zones_and_a_fault_is_forgotten(watch):
    clip = film([scene(5, 1)] * 4 + [scene() * 0] * 2 + [scene(1, 12)] * 2)
    done = watch(camera_table(clip, rate=5, smoothing=60, hold=60), halves())
    assert done.wait() == 0
    assert [(one["frame"], one["status"], one["level"], one.get("count")) for one in done.records] == [
        (0, "ok", "low", 6),
        (2, "ok", "low", 6),
        (4, "covered", "unknown", None),
        (6, "ok", "medium", 13),
    ]
    assert [record["zones"]["left"] for record in done.records[1:]] == [
        {"level": "high", "count": 5, "people_per_m2": 2.5},
        UNKNOWN,
        {"level": "low", "count": 1, "people_per_m2": 0.5},
    ]


def test_the_table_has_a_line_for_each_change_and_a_bad_file_fails_alone(counter):
    Path("bad.mp4").write_text("hello")
    clip = film([scene(1)] * 3 + [scene(12)] * 3)
    site = write_site(camera_table(clip, "a\x1b[2J"), camera_table("bad.mp4", "b"))
    done = run(*EDGECOUNT, "watch", "--config", site, "--model", counter.path)
    assert sorted(line.split()[2:6] for line in done.stdout.splitlines() if line[0].isdigit()) == [
        ["alert:", "b", "is", "lost"],
        ["low", "1.0", "a\\x1b[2J:", "all"],
        ["medium", "12.0", "a\\x1b[2J:", "all"],
        ["unknown", "lost", "b:", "all"],
    ]
    assert (done.returncode, done.stderr.split(": ")[:2]) == (1, ["error", "bad.mp4"])


def test_a_file_waits_for_a_slow_reader_and_fails_on_a_full_disk(counter):
    command = [*EDGECOUNT, "watch", film([scene(size=(32, 32))] * 1500), "--model", counter.path]
    with subprocess.Popen([*command, "--format", "jsonl"], stdout=subprocess.PIPE, pipesize=4096) as process:
        process.stdout.peek()
        time.sleep(2)
        assert [record["frame"] for record in records(process.stdout.read())] == list(range(1500))
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*command, "--rate", "0.1"], stdout=full, stderr=subprocess.PIPE, timeout=DEADLINE
        )
    assert (done.returncode, b"standard output: no space left" in done.stderr) == (1, True)


def test_rtsp_is_killed_stalls_and_changes_size_and_its_password_stays_secret(
    watch, rtsp, pets, broker, keep
):
    rtsp.play(pets, speed=2)
    listener = keep(Subscriber(broker))
    Path("secret").write_text(f"{PASSWORD}\n")
    camera = camera_table(f"rtsp://viewer@{rtsp.place}", rate=2) + 'password.file = "secret"'
    running = watch(camera, mqtt_table(broker.port))
    page = page_of(running)

    def picture_shape():
        running.next(status="ok")
        return cv2.imdecode(np.frombuffer(get(f"{page}pictures/0.jpg")[1], np.uint8), cv2.IMREAD_COLOR).shape

    assert picture_shape() == (576, 768, 3)
    rtsp.close()
    lost = running.next(status="lost")
    assert (lost["source"], lost["level"], lost["zones"]) == (
        f"rtsp://{rtsp.place}",
        "unknown",
        {"all": UNKNOWN},
    )
    shown = get(f"{page}state.json")[1] + get(f"{page}metrics")[1]
    rtsp.server.start()
    rtsp.play(pets, speed=2)
    running.next(status="ok")
    rtsp.server.process.send_signal(signal.SIGSTOP)
    running.next(status="lost")
    rtsp.server.process.send_signal(signal.SIGCONT)
    rtsp.feed("-re", "-stream_loop", -1, "-i", pets, "-s", "192x144", "-g", 4, "-preset", "ultrafast")
    until(lambda: picture_shape() == (144, 192, 3))

    assert running.stop() == 0
    numbers = [record["frame"] for record in running.records if record["status"] == "ok"]
    assert numbers == list(range(len(numbers)))
    assert "w0rd" not in str([running.records, running.log, listener.messages, shown])
    assert "door: is back\n" in running.log


def test_mjpeg_stalls_freezes_is_covered_and_changes_size(watch, mjpeg):
    running = watch(camera_table(mjpeg.url, frozen_after=0.5), halves())
    working, still = mjpeg.picture, scene(3, 12)
    for status, picture in ("lost", lambda: None), ("frozen", lambda: still), ("covered", lambda: still * 0):
        assert running.next(status="ok", count=15)["zones"]["left"]["level"] == "medium"
        mjpeg.picture = picture
        assert running.next(status=status)["zones"] == {"left": UNKNOWN, "right": UNKNOWN}
        mjpeg.picture = working
    for size, people in ((384, 256), 4), ((96, 160), 6):
        mjpeg.picture = lambda size=size, people=people: scene(people, 1, size)
        zones = running.next(status="ok", count=people + 1)["zones"]
        assert (zones["left"]["count"], zones["right"]["count"]) == (people, 1)


def test_a_reading_goes_stale_however_long_the_timeout(watch, mjpeg):
    running = watch(camera_table(mjpeg.url, timeout=600, stale_after=1))
    running.next(status="ok")
    working, mjpeg.picture = mjpeg.picture, lambda: None
    assert running.next(status="stale")["zones"] == {"all": UNKNOWN}
    mjpeg.picture = working
    running.next(status="ok", count=15)


def test_an_outage_is_not_time_spent_frozen(watch, mjpeg):
    mjpeg.picture = still = scene(3, 12).copy
    running = watch(camera_table(mjpeg.url, timeout=1, frozen_after=0.9))
    running.next(status="frozen")
    mjpeg.picture = lambda: None
    running.next(status="lost")
    mjpeg.picture = still
    running.next(status="ok")


def test_a_camera_on_its_side_is_turned_before_its_zones_are_read(watch):
    done = watch(camera_table(film([np.rot90(scene(5, 1)).copy()]), rotate=90), halves())
    assert done.wait() == 0
    assert [zone["count"] for zone in done.records[0]["zones"].values()] == [5, 1]


def test_a_silent_camera_holds_up_neither_another_nor_the_end(watch, mjpeg, keep):
    silent = keep(socket.create_server(("127.0.0.1", 0)))
    stuck = camera_table(f"rtsp://127.0.0.1:{silent.getsockname()[1]}/", "stuck", timeout=600)
    running = watch(stuck, camera_table(mjpeg.url))
    running.next(camera="door", status="ok")
    working, mjpeg.picture = mjpeg.picture, lambda: None
    running.next(camera="door", status="lost")
    mjpeg.picture = working
    running.next(camera="door", status="ok")  # it connects again while the other is still opening
    assert running.stop() == 0


@pytest.mark.parametrize("fault", ["full disk", "slow reader", "no reader"])
def test_counting_goes_on_when_output_and_logs_cannot_be_written(watch, mjpeg, broker, keep, fault):
    listener = keep(Subscriber(broker))
    reader, writer = (
        keep(os.fdopen(end, mode, 0)) for end, mode in zip(os.pipe(), ["rb", "wb"], strict=True)
    )
    if fault == "slow reader":
        writer.write(bytes(fcntl.fcntl(writer, fcntl.F_GETPIPE_SZ)))
    else:
        reader.close()
    output = keep(Path("/dev/full").open("wb")) if fault == "full disk" else writer  # noqa: SIM115
    running = watch(camera_table(mjpeg.url), mqtt_table(broker.port), stdout=output, stderr=output)
    listener.next("site/door/all", "medium")
    mjpeg.picture = lambda: scene() * 0
    listener.next("site/door/all", "covered")
    mjpeg.picture = lambda: scene(20, 5)
    listener.next("site/door/all", "high")
    assert running.stop() == 0


def test_one_source_ends_with_its_reader(mjpeg, counter):
    command = [*EDGECOUNT, "watch", mjpeg.url, "--model", counter.path, "--port", "0", "--format", "jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["count"] == 15
        process.stdout.close()
        assert process.wait(DEADLINE) == 0


def test_a_port_in_use_gets_one_line(mjpeg, keep):
    done = keep(Watch(mjpeg.url, "--port", mjpeg.server_port))
    assert (done.wait(), mjpeg.connections) == (1, 0)
    assert done.log[-1].endswith(f"127.0.0.1:{mjpeg.server_port}: address already in use\n")


def test_it_connects_only_to_its_camera(mjpeg, counter):
    command = [*EDGECOUNT, "watch", mjpeg.url, "--model", counter.path, "--port", "0", "--format", "jsonl"]
    trace = [tool("strace"), "-f", "--seccomp-bpf", "-o", "log", "-e", "trace=connect,sendto,sendmmsg"]
    with subprocess.Popen([*trace, *command], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
    assert set(re.findall(r"port=htons\((\d+)\)", Path("log").read_text())) == {str(mjpeg.server_port)}
