"""Cameras as they really behave, on loopback."""

import base64
import hashlib
import itertools
import json
import signal
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote
from urllib.request import parse_http_list, parse_keqv_list

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecount_runtime.errors import InputError, LoginError
from edgecount_runtime.live.camera import read_camera
from edgecount_runtime.live.site import Camera
from edgecount_runtime.media.address import Address
from edgecount_runtime.media.cameras import v4l2
from edgecount_runtime.media.cameras.jpegs import split_jpegs
from edgecount_runtime.media.cameras.packets import video_packets
from edgecount_runtime.media.capture import Capture
from edgecount_runtime.media.decoding import Decoder
from edgecount_runtime.media.stream import _Receiver, read_stream
from edgecount_runtime.media.video import read_video
from live_support import scene
from scenarios.watch.rig import DEADLINE, FFMPEG, PASSWORD, MjpegCamera, Service, free_port, until
from scenarios.watch.slowed import time_of, with_time
from support import EDGECOUNT, records, run, tool, without, write_tree


class HttpCamera(ThreadingHTTPServer):
    """Answers each request with `answer`, and keeps its headers."""

    def __init__(self, answer, certificate=None):
        super().__init__(("127.0.0.1", 0), Request)
        self.answer, self.requests, self.url = answer, [], f"http://127.0.0.1:{self.server_port}/door"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(f"{certificate}.pem", f"{certificate}.key")
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class Request(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        with suppress(OSError):
            self.server.answer(self)

    def start(self, kind, status=200, **headers):
        self.send_response_only(status)
        for name, value in (headers | {"Content-Type": kind}).items():
            self.send_header(name, value)
        self.end_headers()


def jpeg(frame):
    return cv2.imencode(".jpg", frame)[1].tobytes()


def snapshot(request):
    request.start("image/jpeg")
    request.wfile.write(jpeg(scene()))


def stream(url, **settings):
    return read_stream(Address(url), Capture(**settings))


def once_published(url, keep, **settings):
    """The frames and the first of them, or None while the server still waits for its feed."""
    frames = keep(stream(url, **settings))
    try:
        return frames, next(frames)
    except InputError as error:
        if "no stream at this path" not in str(error):
            raise
    return None


def test_a_slow_reader_gets_frames_made_after_its_pause(keep):
    camera = keep(MjpegCamera(lambda: with_time(scene())))
    frames = keep(stream(camera.url, rate=100))
    next(frames)
    for _ in range(2):
        time.sleep(0.5)
        halfway = time.time()
        time.sleep(0.5)
        assert halfway < time_of(next(frames).frame) < time.time()


def test_the_rate_is_not_exceeded(keep, mjpeg):
    *_, last = itertools.islice(keep(stream(mjpeg.url, rate=4)), 5)
    assert (last.number, last.seconds >= 1) == (4, True)


def test_a_camera_whose_clock_runs_slow_gives_steady_frames(rtsp, keep):
    rtsp.feed("-readrate", 0.25, "-f", "lavfi", "-i", "testsrc=64x48:40", "-g", 2, "-codec:v", "mpeg4")
    frames, _ = until(lambda: once_published(rtsp.url, keep, rate=2))
    assert len(list(itertools.islice(frames, 9))) == 9  # its stamps are then three seconds behind


def test_key_frames_may_be_further_apart_than_the_timeout(rtsp, keep):
    h264 = "-g", 30, "-sc_threshold", 0, "-preset", "ultrafast", "-tune", "zerolatency", "-pix_fmt", "yuv420p"
    rtsp.feed("-re", "-f", "lavfi", "-i", "testsrc=64x48:10", "-vf", "setsar=2", *h264)
    until(lambda: once_published(rtsp.url, keep))[0].close()
    assert next(keep(stream(rtsp.url, timeout=1))).frame.shape == (48, 128, 3)


@pytest.mark.parametrize(
    ("rate", "coding", "most_decoded"),
    [(0.9, "bframes=0", 0.3), (2, "bframes=0", 0.9), (0.9, "bframes=2", 1), (0.9, "intra-refresh=1", 1)],
)
def test_packets_that_no_wanted_frame_needs_are_not_decoded(monkeypatch, rate, coding, most_decoded):
    """On a made-up clock, with 25 frames a second and a key frame in 20."""
    source = "-f", "lavfi", "-i", "testsrc=64x48:25", "-frames", 300, "-pix_fmt", "yuv420p", "-threads", 1
    run(tool("ffmpeg"), *source, "-x264-params", f"keyint=20:scenecut=0:bframes=0:{coding}", "clip.mp4")
    shown, decoded, now = [current.frame for current in read_video("clip.mp4", 1)], [], [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    decode = Decoder.decode
    monkeypatch.setattr(Decoder, "decode", lambda self, one: decoded.append(one) or decode(self, one))
    with av.open("clip.mp4") as container:
        packets, receiver = enumerate(video_packets(container, 600)), _Receiver(None, Capture(rate=rate))

        def take(patience):
            number, packet = next(packets)
            now[0] = number / 25
            return now[0], packet

        receiver._take = take
        for due in np.arange(0.3, 10, 1 / rate):
            frame, number = receiver.next_frame(due), round(25 * now[0])
            assert any(np.array_equal(frame, one) for one in shown[number - 2 : number + 1])
            assert now[0] - due < (0.9 if rate < 1 and most_decoded < 1 else 0.05)
    assert most_decoded - 0.25 < len(decoded) / (number + 1) <= most_decoded


def test_a_wrong_password_or_path_is_named(rtsp):
    with pytest.raises(LoginError, match="password refused"):
        next(stream(f"rtsp://viewer:wrong@{rtsp.place}", timeout=20))
    with pytest.raises(InputError, match="no stream at this path"):
        next(stream(rtsp.url))


def rtsp_server(keep, **settings):
    """mediamtx with these settings and a test picture. It gives the ports for RTSP and RTSPS."""
    ports = [free_port(), free_port()]
    rtp = free_port() // 2 * 2
    addresses = zip(["rtsp", "rtsps", "rtp", "rtcp"], [*ports, rtp, rtp + 1], strict=True)
    settings |= {f"{name}Address": f"127.0.0.1:{port}" for name, port in addresses}
    settings |= dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {"paths": {"door": {}}}
    Path("mediamtx.yml").write_text(json.dumps(settings))
    keep(Service([tool("mediamtx"), "mediamtx.yml"], ports[0]))
    source = "-re", "-f", "lavfi", "-i", "testsrc=64x48:10", "-g", 2, "-codec:v", "mpeg4"
    output = (
        "-f",
        "rtsp",
        "-rtsp_transport",
        settings["rtspTransports"][0],
        f"rtsp://127.0.0.1:{ports[0]}/door",
    )
    keep(Service([*FFMPEG, *source, *output]))
    return ports


def test_a_camera_that_speaks_only_udp(keep):
    port, _ = rtsp_server(keep, rtspTransports=["udp"])
    _, first = until(lambda: once_published(f"rtsp://127.0.0.1:{port}/door", keep))
    assert first.frame.shape == (48, 64, 3)


@pytest.mark.parametrize("scheme", ["https", "rtsps"])
@pytest.mark.parametrize("signed", [False, True])
def test_certificates_are_checked(keep, monkeypatch, scheme, signed):
    make_certificate("other", "other")
    make_certificate("ca", "authority")
    if signed:
        make_certificate(
            "camera", "camera", "-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"
        )
    else:
        make_certificate("camera", "IPC", "-addext", "basicConstraints=CA:FALSE")  # as from the factory
    if scheme == "https":
        port = keep(HttpCamera(snapshot, certificate="camera")).server_port
    else:
        files = {"rtspServerKey": "camera.key", "rtspServerCert": "camera.pem"}
        _, port = rtsp_server(keep, rtspTransports=["tcp"], rtspEncryption="optional", **files)
    url = f"{scheme}://127.0.0.1:{port}/door"
    for name in "SSL_CERT_FILE", "SSL_CERT_DIR":
        monkeypatch.delenv(name, raising=False)

    until(lambda: once_published(url, keep, ca_file=Path("camera.pem")))
    for untrusted in None, Path("other.pem"):
        with pytest.raises(InputError, match="its certificate is refused"):
            next(stream(url, ca_file=untrusted))
    if signed:
        next(keep(stream(url, ca_file=Path("ca.pem"))))
        with pytest.raises(InputError, match="mismatch"):
            next(stream(url.replace("127.0.0.1", "localhost"), ca_file=Path("ca.pem")))
        run(tool("openssl"), "rehash", ".")
        monkeypatch.setenv("SSL_CERT_DIR", str(Path.cwd()))  # stands in for the system's store
        next(keep(stream(url)))


def make_certificate(file, name, *more):
    key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{file}.key"
    run(
        tool("openssl"),
        "req",
        "-x509",
        *key,
        "-subj",
        f"/CN={name}",
        "-out",
        f"{file}.pem",
        *more,
        check=True,
    )


def with_thumbnail(content):
    exif = b"Exif\0\0" + jpeg(scene(size=(32, 32)))
    return content[:2] + b"\xff\xe2" + (len(exif) + 2).to_bytes(2) + exif + content[2:]


MULTIPART = "multipart/x-mixed-replace; boundary=part"
PART = b"--part\r\nContent-Type: image/jpeg\r\n\r\n"


@pytest.mark.parametrize(
    ("kind", "wrap"),
    [
        (MULTIPART, lambda picture: b"Content-Type: image/jpeg\r\n\r\n" + picture + b"\r\n--part\r\n"),
        (MULTIPART, lambda picture: b"--other\nContent-Length: 9\n\n" + picture),
        (MULTIPART, lambda picture: PART + with_thumbnail(picture)),
        (MULTIPART, lambda picture: PART + picture + PART + picture[:3000]),
        ("image/jpeg", bytes),
        ("application/octet-stream", lambda picture: picture[:-2]),
    ],
    ids=[
        "late boundary",
        "wrong boundary and length",
        "thumbnail",
        "broken pictures",
        "bare",
        "no end marker",
    ],
)
def test_mjpeg_however_it_is_framed(keep, counter, kind, wrap):
    def answer(request):
        request.start(kind)
        while True:
            request.wfile.write(wrap(jpeg(scene(3, 12))))
            time.sleep(0.03)

    camera = keep(HttpCamera(answer))
    frames = itertools.islice(keep(stream(camera.url, rate=100)), 3)
    assert ([counter(one.frame).count for one in frames], len(camera.requests)) == ([15] * 3, 1)


@given(st.lists(st.integers(0, 4000), max_size=30))
def test_pictures_are_found_wherever_the_chunks_end(cuts):
    pictures = [with_thumbnail(jpeg(scene(size=(16, 16)))), jpeg(scene(size=(24, 24)))]
    content = PART + PART.join(pictures)
    chunks = [content[a:b] for a, b in itertools.pairwise([0, *sorted(cuts), None])]
    assert list(split_jpegs(chunks)) == pictures
    assert list(split_jpegs(bytes([byte]) for byte in content)) == pictures


@pytest.mark.parametrize(
    ("kind", "suffix", "sized"),
    [
        ("image/jpeg", ".jpg", True),
        ("image/jpeg", ".jpg", False),
        ("image/png", ".png", False),
        ("text/plain", ".jpg", True),
    ],
)
def test_a_snapshot_is_fetched_once_for_each_frame(keep, counter, kind, suffix, sized):
    def answer(request):
        content = cv2.imencode(suffix, scene(len(camera.requests)))[1].tobytes()
        request.start(kind, **{"Content-Length": len(content)} if sized else {})
        request.wfile.write(content)

    camera = keep(HttpCamera(answer))
    frames = itertools.islice(keep(stream(camera.url, rate=20)), 3)
    assert ([counter(one.frame).count for one in frames], len(camera.requests)) == ([1, 2, 3], 3)


def test_mpeg_ts_over_http_and_a_change_of_shape(keep):
    def part(shape):
        source = "-f", "lavfi", "-i", "testsrc=d=2:r=10", "-vf", shape, "-g", 5, "-pix_fmt", "yuv420p"
        return subprocess.check_output(
            list(map(str, [*FFMPEG, *source, "-c:v", "libx264", "-f", "mpegts", "-"]))
        )

    parts = [part("scale=64:48,setsar=1"), part("scale=48:48,setsar=2")]

    def answer(request):
        request.start("video/mp2t")
        for content in itertools.cycle(parts):
            for start in range(0, len(content), 376):
                request.wfile.write(content[start : start + 376])
                time.sleep(0.02)

    frames, shapes = keep(stream(keep(HttpCamera(answer)).url, rate=100)), set()
    until(lambda: shapes.add(next(frames).frame.shape) or len(shapes) == 2)
    assert shapes == {(48, 64, 3), (48, 96, 3)}


def test_a_web_page_is_told_from_a_camera(keep):
    def answer(request):
        request.start("text/html")
        request.wfile.write(b"<html>Log in</html>")

    with pytest.raises(InputError, match="web page"):
        next(stream(keep(HttpCamera(answer)).url))


@pytest.mark.parametrize("challenge", ['Basic realm="cam"', 'Digest realm="cam", nonce="abc", qop="auth"'])
def test_an_http_login_is_offered_once(keep, challenge):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def answer(request):
        scheme, _, offer = request.headers.get("Authorization", "").partition(" ")
        if scheme == "Digest":
            sent = parse_keqv_list(parse_http_list(offer))
            login, target = md5("viewer", "cam", PASSWORD), md5("GET", request.path)
            right = sent["response"] == md5(login, "abc", sent["nc"], sent["cnonce"], "auth", target)
        else:
            right = base64.b64decode(offer).decode() == f"viewer:{PASSWORD}"
        if right and challenge.startswith(scheme):
            return snapshot(request)
        return request.start("text/plain", 401, **{"WWW-Authenticate": challenge})

    camera = keep(HttpCamera(answer))
    next(keep(stream(camera.url.replace("//", f"//viewer:{quote(PASSWORD)}@") + "?channel=1")))
    camera.requests.clear()
    with pytest.raises(LoginError, match="password refused"):
        next(stream(camera.url.replace("//", "//viewer:wrong@")))
    assert ["Authorization" in headers for headers in camera.requests] == [False, True]


@pytest.mark.parametrize(("status", "waits"), [(401, [60, 240, 960, 1800, 1800]), (503, [1, 2, 4, 4, 4])])
def test_retries_back_off(keep, counter, monkeypatch, status, waits):
    camera, slept = keep(HttpCamera(lambda request: request.start("text/plain", status))), []
    clock = SimpleNamespace(
        thread_time=time.thread_time, monotonic=lambda: 0, time=time.time, sleep=slept.append
    )
    monkeypatch.setattr("edgecount_runtime.live.camera.time", clock)
    readings = list(itertools.islice(read_camera(Camera("door", Address(camera.url)), counter), 6))
    assert ({one.status for one in readings}, slept, len(camera.requests)) == ({"lost"}, waits, 6)


def test_a_ribbon_camera_gets_advice(tmp_path, monkeypatch):
    monkeypatch.setattr(v4l2, "SYSFS", write_tree(tmp_path, {"video99/name": "unicam-image"}))
    with pytest.raises(InputError, match=r"ribbon camera.*rpiCamera"):
        next(stream("/dev/video99"))


def test_predict_reports_dead_sources_without_passwords_or_the_live_extra(tmp_path, photo):
    place = f"127.0.0.1:{free_port()}/door"
    sources = [f"rtsp://a:hunter2@{place}", f"ftp://a:hunter2@{place}", "/dev/video99", "/dev/null", photo]
    env = without(tmp_path, "paho", "prometheus_client")
    done = run(*EDGECOUNT, "predict", *sources, "--format", "jsonl", env=env)
    assert [record.get("error", "").partition(";")[0][:64] for record in records(done.stdout)] == [
        f"rtsp://{place}: connection refused",
        f"ftp://{place}: must start with one of rtsp://, rtsps://"[:64],
        "/dev/video99: no such file or directory",
        "/dev/null: is not a V4L2 camera",
        "",
    ]
    assert (done.returncode, "hunter2" in done.stdout + done.stderr) == (1, False)


def test_predict_reads_a_stream_and_keeps_its_drawing_when_interrupted(mjpeg, counter):
    options = ["--model", counter.path, "--rate", "10", "--format", "jsonl", "--draw", "out"]
    with subprocess.Popen([*EDGECOUNT, "predict", mjpeg.url, *options], stdout=subprocess.PIPE) as process:
        found = records(b"".join(itertools.islice(process.stdout, 3)))
        process.send_signal(signal.SIGTERM)
        assert process.wait(DEADLINE) == 128 + signal.SIGTERM
    assert [(one["source"], one["frame"], one["count"]) for one in found] == [
        (mjpeg.url, n, 15) for n in range(3)
    ]
    assert cv2.VideoCapture("out/live.mp4").get(cv2.CAP_PROP_FRAME_COUNT) >= 3
