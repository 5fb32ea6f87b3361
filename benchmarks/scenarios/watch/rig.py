"""Real cameras, a real broker and a running `edgecount watch`, all on loopback."""

import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar
from urllib.parse import quote

import cv2
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edgecount_runtime.media.images import Frame

T = TypeVar("T")

DEADLINE = 90  # only against a hang
PASSWORD = "p@ss#w0rd&more"
FFMPEG = ["ffmpeg", "-nostdin", "-y", "-loglevel", "error"]


def until(look: Callable[[], T | None]) -> T:
    """Wait for `look` to give something true."""
    deadline = time.monotonic() + DEADLINE
    while not (found := look()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing came in {DEADLINE} s")
        time.sleep(0.02)
    return found


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


class Service:
    """A program that can be killed and started again."""

    def __init__(self, command: Sequence[object], port: int | None = None, **options: Any) -> None:
        self.command, self.port = list(map(str, command)), port
        self._options: dict[str, Any] = {
            "stdout": subprocess.DEVNULL,
            "stderr": subprocess.DEVNULL,
            **options,
        }
        self.start()

    def start(self) -> None:
        self.process: subprocess.Popen[bytes] = subprocess.Popen(self.command, **self._options)
        if self.port:
            until(self._listens)

    def close(self) -> None:
        with suppress(BrokenPipeError), self.process:
            self.process.kill()

    def _listens(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.command[0]} ended with status {self.process.returncode}")
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class RtspCamera:
    """mediamtx, fed by FFmpeg. `viewer` needs `PASSWORD`."""

    def __init__(self, folder: Path) -> None:
        port = free_port()
        self.place = f"127.0.0.1:{port}/door"
        self.url = f"rtsp://viewer:{quote(PASSWORD)}@{self.place}"
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"127.0.0.1:{port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": "viewer", "pass": PASSWORD, "permissions": [{"action": "read"}]},
            ],
            "paths": {"door": {}},
        }
        (path := folder / f"mediamtx-{port}.yml").write_text(json.dumps(settings))
        self.server = Service(["mediamtx", path], port)
        self._feeds = ExitStack()

    def play(self, video: Path, speed: float = 1) -> None:
        self.feed("-readrate", speed, "-stream_loop", -1, "-i", video, "-codec", "copy")

    def feed(self, *arguments: object) -> IO[bytes]:
        """Replace the stream with what FFmpeg makes of these arguments, and give its standard input."""
        self._feeds.close()
        command = [*FFMPEG, *arguments, "-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://{self.place}"]
        feed = self._feeds.enter_context(closing(Service(command, stdin=subprocess.PIPE)))
        assert feed.process.stdin
        return feed.process.stdin

    def close(self) -> None:
        self._feeds.close()
        self.server.close()


class MjpegCamera(ThreadingHTTPServer):
    """Sends what `picture` gives. While that is None, it accepts connections and sends no frame."""

    def __init__(self, picture: Callable[[], Frame | None], fps: float = 20) -> None:
        super().__init__(("127.0.0.1", 0), _MjpegHandler)
        self.picture, self.fps, self.connections, self.closed = picture, fps, 0, False
        self.url = f"http://127.0.0.1:{self.server_port}/video"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self) -> None:
        self.closed = True
        self.shutdown()
        self.server_close()


class _MjpegHandler(BaseHTTPRequestHandler):
    server: MjpegCamera

    def do_GET(self) -> None:
        self.server.connections += 1
        with suppress(OSError):
            self.wfile.write(
                b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=part\r\n\r\n"
            )
            while not self.server.closed:
                if (frame := self.server.picture()) is not None:
                    jpeg = cv2.imencode(".jpg", frame)[1].tobytes()
                    head = b"--part\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                    self.wfile.write(head + jpeg + b"\r\n")
                time.sleep(1 / self.server.fps)


def start_broker(folder: Path, *more_settings: str) -> Service:
    port = free_port()
    # Started as root, Mosquitto would change to a user who cannot read the folder.
    settings = [
        "user root",
        "per_listener_settings true",
        f"listener {port} 127.0.0.1",
        "allow_anonymous true",
    ]
    (path := folder / "mosquitto.conf").write_text("\n".join([*settings, *more_settings, ""]))
    return Service([shutil.which("mosquitto") or "/usr/sbin/mosquitto", "-c", path], port)


class Message(NamedTuple):
    topic: str
    text: str
    retained: bool


class Subscriber:
    def __init__(self, broker: Service, topic: str = "#") -> None:
        self.messages: list[Message] = []
        self.client = Client(CallbackAPIVersion.VERSION2)
        subscribed = threading.Event()
        self.client.on_subscribe = lambda *_: subscribed.set()
        self.client.on_message = lambda _client, _data, got: self.messages.append(
            Message(got.topic, got.payload.decode(), got.retain)
        )
        assert broker.port
        self.client.connect("127.0.0.1", broker.port)
        self.client.subscribe(topic)
        self.client.loop_start()
        until(subscribed.is_set)

    def next(self, topic: str, holding: str = "") -> Message:
        """The first such message since the last one that this gave."""
        found = until(lambda: [one for one in self.messages if one.topic == topic and holding in one.text])[0]
        del self.messages[: self.messages.index(found) + 1]
        return found

    def close(self) -> None:
        self.client.disconnect()
        self.client.loop_stop()


class Watch(Service):
    """The command. Each record gains `arrived`, the time at which we read it."""

    def __init__(self, *arguments: object, module: str = "edgecount", **options: Any) -> None:
        command = [sys.executable, "-m", module, "watch", "--format", "jsonl", *arguments]
        super().__init__(command, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options)
        self.records: list[dict[str, Any]] = []
        self.log: list[str] = []
        self._readers = [
            _collect(
                self.process.stdout, self.records, lambda line: json.loads(line) | {"arrived": time.time()}
            ),
            _collect(self.process.stderr, self.log, bytes.decode),
        ]

    def next(self, **wanted: object) -> dict[str, Any]:
        """The first record with these fields whose frame comes after this call."""
        seen, now = len(self.records), time.time()

        def look() -> list[dict[str, Any]]:
            if self.process.poll() is not None:
                raise RuntimeError(f"watch has ended: {self.log}")
            return [
                one for one in self.records[seen:] if one["timestamp"] > now and wanted.items() <= one.items()
            ]

        return until(look)[0]

    def stop(self) -> int:
        self.process.send_signal(signal.SIGTERM)
        return self.wait()

    def wait(self) -> int:
        status = self.process.wait(DEADLINE)
        for reader in self._readers:
            reader.join()
        return status

    def close(self) -> None:
        self.process.kill()
        self.wait()
        super().close()


def _collect(lines: Iterable[bytes] | None, into: list[T], parse: Callable[[bytes], T]) -> threading.Thread:
    def read() -> None:
        for line in lines or ():
            into.append(parse(line))

    reader = threading.Thread(target=read, daemon=True)
    reader.start()
    return reader
