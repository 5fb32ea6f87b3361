from pathlib import Path

import cv2
import numpy as np
import pytest

from edgecount_bench.report.site import load, site_report
from edgecount_bench.schema import Cameras, read_results
from support import ROOT, write_video

QUICK = ["--seconds", "0.05", "--pictures", "2", "--size", "96x64", "--out", "out"]
SITE = """
model = "mcnet-plain"

[[camera]]
name = "Door"
source = "clip.mp4"
rate = 5
zone = [
  { name = "a", polygon = [[0, 0], [0.5, 0], [0, 1]] },
  { name = "b", polygon = [[1, 1], [0.5, 0], [1, 0]] },
]

[[camera]]
name = "Hall"
source = "rtsp://viewer:hunter2@127.0.0.1:1/hall"

[[camera]]
name = "Stairs"
source = "rtsp://viewer@127.0.0.1:1/stairs"
password = { env = "NOT_SET" }
"""


@pytest.mark.parametrize(
    ("cameras", "percent"),
    [(1, 50), (2, 50), (3, 60), (6, 75), (8, 100), (16, 200)],
)
def test_cameras_share_the_big_cores_and_then_the_little_ones(cameras, percent):
    # Each needs half a big core, and a little core is half as fast.
    group = Cameras(("camera",) * cameras, 2, "")
    assert load([group], [np.array([[250.0] * 3, [500.0] * 3])], 2, 4) == pytest.approx([percent] * 3)


def test_one_busy_camera_cannot_use_the_idle_cores():
    groups, cost = [Cameras(("busy",), 7, ""), Cameras(("idle",), 0.1, "")], np.full((2, 3), 200.0)
    assert load(groups, [cost, cost], 2, 4) == pytest.approx([140] * 3)


@pytest.mark.parametrize(("times", "verdict"), [(1, "fits"), (20, "may not fit"), (100, "does not fit")])
def test_an_estimated_verdict_allows_for_its_range(times, verdict):
    results = read_results(ROOT / "tests/fixtures/0.5.0/results.json")
    for row in results.rows:
        row.instructions = {stage: times * count for stage, count in row.instructions.items()}
    assert f"the site {verdict} an RK3399:** it needs an estimated" in site_report(results)[0]


def test_a_site_is_measured_without_its_cameras_or_secrets(cli):
    write_video("clip.mp4", 6)
    Path("site.toml").write_text(SITE)
    result = cli("bench", "--config", "site.toml", *QUICK)
    assert result.exit_code == 0, result.stderr
    assert "**As recorded, the site " in result.stdout
    assert "No recording of Hall, Stairs" in result.stdout
    assert not any(b"hunter2" in path.read_bytes() for path in Path("out").iterdir())
    rows = [row for row in read_results(Path("out/results.json")).rows if row.case.cores == "one"]
    # A level model looks at the whole frame, and then at each zone.
    assert [
        (row.case.clip.cameras.names, row.case.clip.cameras.rate, row.fed / 227**2 / 3) for row in rows
    ] == [
        (("Door",), 5, 3),
        (("Door",), 5, 3),
        (("Hall", "Stairs"), 2, 1),
    ]


def test_the_worst_case_is_a_whole_pass_even_on_one_dark_picture(cli):
    cv2.imwrite("dark.png", np.zeros((64, 96, 3), np.uint8))
    Path("site.toml").write_text('[[camera]]\nname = "Door"\nsource = "/dev/video0"')
    model, fed = ROOT / "edgecount/weights/litecount/litecount.onnx", []
    for options in ["--config", "site.toml"], ["--table", "resolutions"]:
        assert cli("bench", *options, "--model", model, "--input", "dark.png", *QUICK).exit_code == 0
        fed += [row.fed for row in read_results(Path("out/results.json")).rows]
    assert fed[0] == fed[1] > 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rate = 5", "rate = 0", "camera 1, rate"),
        ("rate = 5", "speed = 5", "unknown key"),
        ("clip.mp4", "gone.mp4", "camera 1, source"),
        ("clip.mp4", "site.toml", "site.toml"),
        ('"Hall"', '"Door"', "used 2 times"),
        ('"mcnet-plain"', '"gone"', "gone"),
        ("rate = 5", "line = [{ name = 'a', points = [[0, 0], [1, 1]] }]", "finds heads"),
        (SITE, "", "camera"),
    ],
)
def test_a_mistake_is_one_line(cli, old, new, message):
    write_video("clip.mp4", 2)
    Path("site.toml").write_text(SITE.replace(old, new))
    result = cli("bench", "--config", "site.toml", *QUICK)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, message in line) == (1, True), line
