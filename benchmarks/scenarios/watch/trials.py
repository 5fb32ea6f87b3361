"""The measurements. Each starts its own cameras, broker and `edgecount watch`."""

import itertools
import math
import os
import signal
import statistics
import subprocess
import threading
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from edgecount_runtime.media.video import read_video
from scenarios.watch import slowed
from scenarios.watch.rig import FFMPEG, RtspCamera, Subscriber, Watch, free_port, start_broker

FPS = 25
# As cameras encode: H.264 with no frames out of order, and a key frame every two seconds.
H264 = ["-codec:v", "libx264", "-preset", "veryfast", "-bf", "0", "-g", str(2 * FPS), "-pix_fmt", "yuv420p"]

_HALVES = """
[[camera.zone]]
name = "left"
polygon = [[0, 0], [0.6, 0], [0.4, 1], [0, 1]]
[[camera.zone]]
name = "right"
polygon = [[0.6, 0], [1, 0], [1, 1], [0.4, 1]]
"""


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least or -math.inf) <= self.value <= (self.at_most or math.inf)


class Site(ExitStack):
    """An RTSP server, a broker, and the means to watch them with every output on."""

    def __init__(self, folder: Path, video: Path, model: str) -> None:
        super().__init__()
        self.video, self._folder, self._model, self._page = video, folder, model, free_port()
        self.camera = self.enter_context(closing(RtspCamera(folder)))
        self.broker = self.enter_context(closing(start_broker(folder)))

    def clip(self, width: int, height: int) -> Path:
        """Four seconds of the video, one of its frames for each of ours."""
        path = self._folder / f"{width}x{height}.mp4"
        if not path.exists():
            source = ["-r", str(FPS), "-i", str(self.video), "-frames", str(4 * FPS)]
            # Without `setsar`, FFmpeg keeps the video's shape by making the pixels oblong.
            size = ["-filter:v", f"scale={width}:{height},setsar=1", "-b:v", str(3 * width * height)]
            subprocess.run([*FFMPEG, *source, *H264, *size, path], check=True)
        return path

    def watch(self, cameras: int, rate: float, zones: str = "", module: str = "edgecount") -> Watch:
        text = f"[web]\nport = {self._page}\n"
        text += f'[mqtt]\nhost = "127.0.0.1"\nport = {self.broker.port}\ntopic = "b"\n'
        for number in range(cameras):
            text += f'[[camera]]\nname = "{number}"\nsource = "{self.camera.url}"\nrate = {rate}\n{zones}'
        (path := self._folder / "site.toml").write_text(text)
        watch = self.enter_context(closing(Watch("--config", path, "--model", self._model, module=module)))
        for number in range(cameras):
            watch.next(camera=str(number), status="ok")
        return watch

    def browse(self) -> None:
        """Ask for what an open page and Prometheus do, and wait as the page does."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for path in "state.json", "pictures/0.jpg", "metrics":
            with opener.open(f"http://127.0.0.1:{self._page}/{path}") as response:
                response.read()
        time.sleep(1)


def age(site: Site, seconds: float) -> Iterator[Figure]:
    """From drawing a frame, through the encoder, RTSP and the slow model, to reading its record."""
    frames = [current.frame for current in read_video(site.clip(640, 360), 1)]
    raw = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "640x360", "-r", FPS, "-probesize", 32, "-i", "pipe:"]
    encoder, done = site.camera.feed(*raw, *H264, "-tune", "zerolatency"), threading.Event()

    def film() -> None:
        start = time.monotonic()
        for number, frame in enumerate(itertools.cycle(frames)):
            if done.wait(start + number / FPS - time.monotonic()):
                return
            encoder.write(slowed.with_time(frame).tobytes())
            encoder.flush()

    (camera := threading.Thread(target=film)).start()
    site.callback(camera.join)
    site.callback(done.set)
    watch = site.watch(1, FPS, module=slowed.__name__)
    time.sleep(seconds)
    watch.stop()
    drawn = [float(line.split()[-1]) for line in watch.log if line.startswith(slowed.LOG_PREFIX)]
    arrived = [record["arrived"] for record in watch.records if record["status"] == "ok"]
    ages = [end - start for start, end in zip(drawn, arrived, strict=False)]  # the last may be cut off
    title = f"{FPS} fps source, {1000 * slowed.MODEL_SECONDS:.0f} ms model"
    yield Figure(f"{title}: results", len(ages), "")
    yield Figure(f"{title}: median age", statistics.median(ages), "s")
    yield Figure(f"{title}: greatest age", max(ages), "s", at_most=0.5)


def four_streams(site: Site, seconds: float) -> Iterator[Figure]:
    site.camera.play(site.clip(1280, 720))
    watch = site.watch(4, 5, _HALVES)
    start, cpu = time.time(), _cpu_seconds(watch)
    while time.time() < start + seconds:
        site.browse()
    end, cpu = time.time(), _cpu_seconds(watch) - cpu
    records = [one for one in watch.records if start < one["arrived"] <= end and one["status"] == "ok"]
    counts = Counter(record["camera"] for record in records)
    title = f"Four 720p streams at {FPS} fps"
    slowest = min(counts[str(number)] for number in range(4)) / (end - start)
    yield Figure(f"{title}: the slowest one's results", round(slowest, 1), "a second", at_least=5)
    yield Figure(f"{title}: CPU", cpu / (end - start), "cores", at_most=2)
    yield Figure(f"{title}: peak memory", _megabytes(watch, "VmHWM"), "MB", at_most=400)
    yield _sigterm(watch, title)


def memory(site: Site, frames: int) -> Iterator[Figure]:
    """Small frames, played fast, through everything that a camera's frames go through."""
    site.camera.play(site.clip(128, 96), speed=40)
    watch = site.watch(2, 1000)
    samples: list[tuple[int, float]] = []
    while not samples or samples[-1][0] < frames:
        site.browse()
        samples.append((sum(one["status"] == "ok" for one in watch.records), _megabytes(watch, "VmRSS")))
    warm = [(count, size) for count, size in samples if count >= frames / 10]
    for count, size in warm[0], warm[len(warm) // 2], warm[-1]:
        yield Figure(f"Memory after {count:,} frames", size, "MB")
    yield Figure(
        "Memory: growth from the first of these to the last", warm[-1][1] - warm[0][1], "MB", at_most=5
    )


def recovery(site: Site) -> Iterator[Figure]:
    """From a fault's end to the first good result."""
    camera = site.camera
    camera.play(site.video)
    watch = site.watch(1, 5)

    def wait_for(status: str, name: str, at_most: float | None = None) -> Figure:
        start = time.time()
        return Figure(name, watch.next(status=status)["arrived"] - start, "s", at_most)

    camera.close()
    yield wait_for("lost", "Camera killed: until unknown")
    camera.server.start()
    camera.play(site.video)
    yield wait_for("ok", "Camera killed: recovery", 10)

    camera.server.process.send_signal(signal.SIGSTOP)  # the kernel still accepts connections for it
    yield wait_for("lost", "Camera stalled: until unknown")
    time.sleep(1)
    camera.server.process.send_signal(signal.SIGCONT)
    camera.play(site.video)
    yield wait_for("ok", "Camera stalled: recovery", 10)

    camera.play(site.clip(640, 360))
    start = time.time()
    time.sleep(0.5)  # until then, a frame may be of the old stream
    yield Figure("Camera changed resolution: recovery", watch.next(status="ok")["arrived"] - start, "s", 10)

    site.broker.close()
    time.sleep(3)
    site.broker.start()
    start = time.time()
    site.enter_context(closing(Subscriber(site.broker))).next("b/0/all")
    yield Figure("Broker restarted: recovery", time.time() - start, "s", 10)

    for service in camera.server, site.broker:
        service.process.send_signal(signal.SIGSTOP)
    yield _sigterm(watch, "Camera and broker stalled")


def _sigterm(watch: Watch, title: str) -> Figure:
    start = time.time()
    if status := watch.stop():
        raise RuntimeError(f"watch ended with status {status}: {watch.log}")
    return Figure(f"{title}: SIGTERM to exit", time.time() - start, "s", at_most=2)


def _megabytes(watch: Watch, field: str) -> float:
    status = Path(f"/proc/{watch.process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def _cpu_seconds(watch: Watch) -> float:
    user, system = Path(f"/proc/{watch.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
