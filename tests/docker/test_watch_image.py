"""`watch` in the arm64 image, under QEMU."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from live_support import camera_table, get, halves, mqtt_table, scene, write_site, write_square_counter
from scenarios.watch.rig import DEADLINE, MjpegCamera, Service, Subscriber, free_port, start_broker
from support import ROOT, records, run, write_video

pytestmark = pytest.mark.arm


def test_the_image_watches_a_camera_and_serves_every_output(tmp_path):
    with ExitStack() as stack:
        camera = stack.enter_context(closing(MjpegCamera(lambda: scene(3, 12), fps=5)))
        broker = stack.enter_context(closing(start_broker(tmp_path)))
        listener = stack.enter_context(closing(Subscriber(broker)))
        port, model = free_port(), write_square_counter(Path("squares.onnx"))
        tables = camera_table(camera.url, rate=1, timeout=30), halves(), mqtt_table(broker.port)
        site = write_site(*tables, f"[web]\nport = {port}")
        tmp_path.chmod(0o755)  # the image's user is not ours
        command = [ROOT / "docker/run.sh", "cortex-a72", "watch", "--config", site, "--model", model]
        options = {"env": os.environ | {"NETWORK": "host"}, "stdin": subprocess.DEVNULL, "stderr": None}
        container = Service(command, start_new_session=True, **options).process
        stack.callback(container.wait, DEADLINE)
        running = stack.enter_context(ExitStack())
        running.callback(os.killpg, container.pid, signal.SIGTERM)  # the script passes on no signal

        assert json.loads(listener.next("site/door/left", '"ok"').text)["count"] == 3
        for path, part in ("", b"<title>"), ("pictures/0.jpg", b"JFIF"), ("metrics", b'zone="right"} 12.0'):
            assert part in get(f"http://127.0.0.1:{port}/{path}")[1]
        running.close()
        listener.next("site/door/left", '"off"')
        listener.next("site/status", "offline")


def test_the_image_reads_video(tmp_path):
    clip, model = write_video("clip.mp4", 2), write_square_counter(Path("squares.onnx"))
    tmp_path.chmod(0o755)
    done = run(
        ROOT / "docker/run.sh",
        "cortex-a53",
        "predict",
        clip,
        "--model",
        model,
        "--format",
        "jsonl",
        stdin=subprocess.DEVNULL,
    )
    assert [record.get("time") for record in records(done.stdout)] == [0, 0.1], done.stderr
