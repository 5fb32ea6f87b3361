import itertools
import signal
import subprocess
import time

import cv2
import pytest

from edgecount_runtime.errors import InputError
from edgecount_runtime.media.stream import Lag, read_stream
from live_support import scene
from support import EDGECOUNT, records, run, without
from watch_bench.rig import DEADLINE, MjpegCamera, free_port, until
from watch_bench.slowed import time_of, with_time


def test_a_slow_reader_gets_frames_made_after_its_pause(keep):
    camera = keep(MjpegCamera(lambda: with_time(scene())))
    frames = keep(read_stream(camera.url, rate=100))
    next(frames)
    for _ in range(2):
        time.sleep(0.5)
        halfway = time.time()
        time.sleep(0.5)
        assert halfway < time_of(next(frames).frame) < time.time()


def test_the_rate_is_not_exceeded(keep, mjpeg):
    *_, last = itertools.islice(keep(read_stream(mjpeg.url, rate=4)), 5)
    assert (last.number, last.seconds >= 1) == (4, True)


def test_lag_ignores_drift_and_jumps_of_a_cameras_clock():
    drifting, stopped, restarted, overloaded = Lag(), Lag(), Lag(), Lag()
    assert max(drifting(now, 5 + 0.999 * now) for now in range(20_000)) == 0
    assert max(stopped(now, 0) for now in range(100)) == 0
    assert max(restarted(now, now % 10) for now in range(100)) == 0
    assert [overloaded(now, now / 2) for now in range(11)][-1] == pytest.approx(5, abs=0.2)


def test_a_stream_that_comes_too_slowly_is_given_up(rtsp, keep):
    rtsp.feed("-readrate", 0.25, "-f", "lavfi", "-i", "testsrc=64x48:40", "-g", 2, "-codec:v", "mpeg4")

    def failure():
        with pytest.raises(InputError) as error:
            list(itertools.islice(read_stream(rtsp.url, 10, timeout=2), 200))
        return str(error.value)

    assert until(lambda: "falls behind" in failure())


def test_predict_reports_dead_sources_without_passwords_or_the_live_extra(tmp_path, photo):
    place = f"127.0.0.1:{free_port()}/door"
    sources = [f"rtsp://a:hunter2@{place}", f"ftp://a:hunter2@{place}", "/dev/video99", "/dev/null", photo]
    env = without(tmp_path, "paho", "prometheus_client")
    done = run(*EDGECOUNT, "predict", *sources, "--format", "jsonl", env=env)
    assert [record.get("error", "").partition(";")[0][:64] for record in records(done.stdout)] == [
        f"rtsp://{place}: gives no video",
        f"ftp://{place}: must start with one of rtsp://, rtsps://"[:64],
        "/dev/video99: no such file or directory",
        "/dev/null: is not a V4L2 camera, or is in use",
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
