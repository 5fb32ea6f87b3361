from contextlib import ExitStack, closing

import pytest

import edgecount
from live_support import scene, write_head_finder, write_site, write_square_counter
from scenarios.watch.rig import MjpegCamera, RtspCamera, Watch, start_broker
from support import tool


@pytest.fixture(autouse=True)
def buffered_output(monkeypatch):
    """As users have it, so that a missing flush shows."""
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


@pytest.fixture(autouse=True)
def private_history(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    monkeypatch.delenv("STATE_DIRECTORY", raising=False)


@pytest.fixture
def keep():
    """Close a server or a process when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture(scope="session")
def counter(tmp_path_factory):
    return edgecount.load(write_square_counter(tmp_path_factory.mktemp("model") / "squares.onnx"), threads=1)


@pytest.fixture(scope="session")
def finder(tmp_path_factory):
    return edgecount.load(write_head_finder(tmp_path_factory.mktemp("model") / "heads.onnx"), threads=1)


@pytest.fixture
def watch(keep, counter):
    """Start the command on a site's tables, with the square counter and the page on any free port."""

    def start(*tables, web="", model=counter, **options):
        site = write_site(*tables, f"[web]\nport = 0\n{web}")
        return keep(Watch("--config", site, "--model", model.path, **options))

    return start


@pytest.fixture
def mjpeg(keep):
    return keep(MjpegCamera(lambda: scene(3, 12)))


@pytest.fixture
def rtsp(keep, tmp_path):
    tool("mediamtx"), tool("ffmpeg")
    return keep(RtspCamera(tmp_path))


@pytest.fixture
def pets(data):
    return data / "samples/video/pets2009_s1l1.mp4"


@pytest.fixture
def broker(keep, tmp_path):
    tool("mosquitto")
    return keep(start_broker(tmp_path))
