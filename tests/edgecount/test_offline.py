"""Both engines call home by default. strace sees every process and thread, native code included."""

import os
import re
import sys
from pathlib import Path

import pytest

from support import EDGECOUNT, run, tool, write_level_folders

CALLS = "connect,bind,sendto,sendmsg,sendmmsg"


def traced(tmp_path, *command):
    """The network calls that a command makes, and the files that it leaves in a new home folder."""
    home, log = tmp_path / "home", tmp_path / "strace.log"
    home.mkdir()
    env = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    # Each attempt is also made to fail, so that a regression sends nothing.
    options = ["-f", "--seccomp-bpf", "-o", log, "-e", f"trace={CALLS}", "-e", f"inject={CALLS}:error=EACCES"]
    done = run(tool("strace"), *options, *command, env=env | {"HOME": str(home)})
    left = [path for path in home.rglob("*") if path.is_file()]
    return done, re.findall(r".*AF_INET.*", log.read_text()), left


def test_the_trace_sees_a_connection_in_a_child(tmp_path):
    child = "import socket; socket.socket().connect(('127.0.0.1', 9))"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    assert traced(tmp_path, sys.executable, "-c", parent)[1]


@pytest.mark.parametrize("engine", ["onnxruntime", "mnn"])
def test_inference_opens_no_connection(tmp_path, photo, engine):
    # A playlist in a video's clothes must not make FFmpeg fetch its parts.
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:9/a.ts\n#EXT-X-ENDLIST\n"
    Path("list.mp4").write_text(playlist)
    done, calls, left = traced(tmp_path, *EDGECOUNT, "predict", photo, "list.mp4", "--engine", engine)
    assert "photo.jpg" in done.stdout
    assert (calls, left) == ([], [])


def test_export_opens_no_connection(tmp_path):
    frames = write_level_folders(tmp_path / "frames")
    done, calls, left = traced(
        tmp_path, *EDGECOUNT, "export", "--model", "mcnet-plain", "--calibrate", frames
    )
    assert len(list(Path("exported/mcnet-plain").iterdir())) == 4, done.stderr
    assert (calls, left) == ([], [])
