import csv
import io
import os
import shutil
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest

from edgecount_runtime.engines import ENGINES
from edgecount_runtime.inference.tiling import Tiles
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import Card
from edgecount_runtime.outputs.draw import LEVEL_COLOURS
from edgecount_runtime.outputs.records import SINKS, Record
from edgecount_runtime.results import DensityResult
from support import EDGECOUNT, records, run, without, write_video


def test_a_record_has_the_documented_fields(cli, model, photo):
    wanted = model(photo)
    result = cli("predict", "./photo.jpg", "--model", "mcnet", "--format", "jsonl")
    assert result.exit_code == 0
    assert records(result.stdout) == [
        {
            "source": "./photo.jpg",
            "model": "mcnet",
            "level": wanted.level,
            "scores": pytest.approx(wanted.scores),
        }
    ]


def test_a_folder_is_walked_in_natural_order_without_clutter(cli, photo):
    Path("shots/deeper").mkdir(parents=True)
    for name in "10.JPG", "2.jpg", "deeper/é.jpeg", "._2.jpg", "notes.txt":
        shutil.copy(photo, f"shots/{name}")
    Path("shots/deeper/loop").symlink_to("..")
    found = [record["source"] for record in records(cli("predict", "shots", "--format", "jsonl").stdout)]
    assert found == ["shots/2.jpg", "shots/10.JPG", "shots/deeper/é.jpeg"]


def test_bad_inputs_get_one_line_each_and_the_rest_are_done(photo, frame):
    Path("empty.jpg").touch()
    Path("empty.mp4").touch()
    Path("text.png").write_text("hello")
    Path("text.mp4").write_text("hello")
    Path("cut.jpg").write_bytes(photo.read_bytes()[:5000])
    Path("nothing").mkdir()
    os.mkfifo("pipe.jpg")
    os.mkfifo("pipe.mp4")
    bad = [
        "empty.jpg",
        "empty.mp4",
        "text.png",
        "text.mp4",
        "cut.jpg",
        "nothing",
        "absent.jpg",
        "pipe.jpg",
        "pipe.mp4",
    ]
    done = run(*EDGECOUNT, "predict", *bad, photo, "--format", "jsonl", "--engine", "onnxruntime")
    assert done.returncode == 1
    assert ["error" in record for record in records(done.stdout)] == [True] * len(bad) + [False]
    assert [line.split(": ")[:2] for line in done.stderr.splitlines()] == [["error", name] for name in bad]


def test_names_stay_text(cli, photo):
    names = ["=cmd|x.jpg", 'a,"b"\n.jpg', "\x1b[2J\udcff.jpg"]
    for name in names:
        shutil.copy(photo, name)
    rows = list(csv.DictReader(io.StringIO(cli("predict", *names, "gone.jpg", "--format", "csv").stdout)))
    assert [row["source"] for row in rows[:2]] == ["'=cmd|x.jpg", names[1]]
    assert [bool(row["level"]) != bool(row["error"]) for row in rows] == [True] * 4
    assert [
        record["source"] for record in records(cli("predict", *names, "--format", "jsonl").stdout)
    ] == names
    table = cli("predict", *names).stdout
    assert len(table.splitlines()) == 4
    assert "\x1b" not in table


def test_drawings_overwrite_neither_each_other_nor_the_inputs(cli, photo, frame):
    Path("b").mkdir()
    cv2.imwrite("b/photo.jpg", frame[:200])
    original = photo.read_bytes()
    drawn = records(cli("predict", photo, "b", "--draw", ".", "--format", "jsonl").stdout)
    assert photo.read_bytes() == original
    assert [cv2.imread(record["drawing"]).shape[0] for record in drawn] == [640, 200]
    border = cv2.imread(drawn[0]["drawing"])[-2, 180].astype(int)
    assert np.abs(border - LEVEL_COLOURS[drawn[0]["level"]]).max() < 40


def test_drawing_changes_no_result_and_is_not_predicted_on(cli, frame):
    Path("shots").mkdir()
    cv2.imwrite("shots/large.jpg", cv2.resize(frame, (1080, 1920)))
    command = "predict", "shots", "--model", "mcnet", "--format", "jsonl"  # which decodes it small
    (plain,) = records(cli(*command).stdout)
    for _ in range(2):
        (drawn,) = records(cli(*command, "--draw", "shots/z").stdout)
        assert drawn["scores"] == plain["scores"]
        assert cv2.imread(drawn["drawing"]).shape == (1920, 1080, 3)
    assert cli(*command, "--draw", "./shots/").exit_code == 2


def test_every_frame_of_a_video_is_classified_and_drawn(cli, model):
    capture = cv2.VideoCapture(str(write_video("plain.mp4", 7)))
    wanted = [model(capture.read()[1]).scores for _ in range(7)]
    name = shutil.copy("plain.mp4", "rtsp:站\udcff%03d.MP4")
    found = records(cli("predict", name, "--model", "mcnet", "--format", "jsonl", "--draw", "out").stdout)
    assert [(record["frame"], record["time"]) for record in found] == [(n, n / 10) for n in range(7)]
    assert [record["scores"] for record in found] == [pytest.approx(scores) for scores in wanted]
    (drawing,) = Path("out").iterdir()
    assert cv2.VideoCapture(shutil.copy(drawing, "drawn.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 7


@pytest.mark.parametrize(("name", "codec"), [("cut.avi", "MJPG"), ("cut.mkv", "mp4v"), ("cut.mp4", "mp4v")])
def test_a_truncated_video_is_an_error(cli, name, codec):
    path = write_video(name, 30, codec=codec)
    assert cli("predict", name).exit_code == 0
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result = cli("predict", name, "--format", "jsonl", "--draw", "out")
    *frames, last = records(result.stdout)
    assert (result.exit_code, "truncated" in last["error"]) == (1, True)
    assert all(Path(record["drawing"]).exists() for record in frames)


def test_a_damaged_video_gives_the_frames_after_the_damage_and_an_error(cli, data):
    content = bytearray((data / "samples/video/pets2009_s1l1.mp4").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2**14] = bytes(2**14)
    Path("damaged.mp4").write_bytes(content)
    result = cli("predict", "damaged.mp4", "--model", "mcnet", "--format", "jsonl")
    *frames, last = records(result.stdout)
    assert (result.exit_code, "damaged: " in last["error"]) == (1, True)
    assert frames[-1]["time"] == round(220 / 7, 3)


def test_a_video_whose_header_overstates_its_length_is_whole(cli):
    content = bytearray(write_video("long-audio.mkv", 5).read_bytes())
    duration = content.index(b"\x44\x89\x88") + 3
    content[duration : duration + 8] = struct.pack(">d", 9000)
    Path("long-audio.mkv").write_bytes(content)
    assert cv2.VideoCapture("long-audio.mkv").get(cv2.CAP_PROP_FRAME_COUNT) == 90
    assert cli("predict", "long-audio.mkv").exit_code == 0


def test_a_failed_drawing_does_not_cost_the_result(cli, photo):
    Path("shots/door").mkdir(parents=True)
    shutil.copy(photo, "shots/door")
    Path("out").mkdir()
    Path("out/door").touch()
    result, error = records(cli("predict", "shots", "--draw", "out", "--format", "jsonl").stdout)
    assert ("level" in result, "drawing" in result, "not drawn" in error["error"]) == (True, False, True)

    write_video("shots/door/clip.mp4", 3)
    *frames, error = records(cli("predict", "shots", "--draw", "out", "--format", "jsonl").stdout)[:4]
    assert [(record["frame"], "drawing" in record) for record in frames] == [(n, False) for n in range(3)]
    assert "not drawn" in error["error"]


@pytest.mark.parametrize("engine", ENGINES)
def test_threads_change_no_record_and_no_order(cli, engine):
    Path("shots").mkdir()
    for seed in range(12):
        cv2.imwrite(
            f"shots/{seed // 2}.{('png', 'bmp')[seed % 2]}", generated_frame(seed, 400 - 30 * seed, 90)
        )
    Path("shots/3.jpg").write_text("no picture")
    cut = write_video("shots/2.avi", 30, codec="MJPG")
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    outputs = []
    for threads in 1, 3:
        options = "--engine", engine, "--threads", threads, "--format", "jsonl", "--draw", "out"
        outputs.append(records(run(*EDGECOUNT, "predict", "shots", *options).stdout))
        shutil.rmtree("out")
    assert outputs[0] == outputs[1]
    assert [record["source"] for record in outputs[0] if "error" in record] == ["shots/2.avi", "shots/3.jpg"]
    assert len({record["drawing"] for record in outputs[0] if "drawing" in record}) == 13


def test_a_real_h264_video(cli, data):
    found = records(
        cli(
            "predict", data / "samples/video/pets2009_s1l1.mp4", "--model", "mcnet", "--format", "jsonl"
        ).stdout
    )
    assert (len(found), found[-1]["time"]) == (221, round(220 / 7, 3))


@pytest.mark.parametrize(
    "arguments",
    [
        ["predict"],
        ["predict", "x", "--threshold", 1],
        ["predict", "x", "--model", "mcnet", "--heads"],
        ["predict", "x", "--rotate", 45],
        ["predict", "x", "--threads", "0"],
        ["train", "--data"],
    ],
)
def test_wrong_usage_exits_2(cli, arguments):
    assert cli(*arguments).exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [(["export"], "train"), (["train", "--data", "."], "train"), (["eval", "--data", "."], "eval")],
)
def test_a_missing_extra_is_named(tmp_path, arguments, extra):
    done = run(*EDGECOUNT, *arguments, env=without(tmp_path, "torch", "scipy", "sklearn", "safetensors"))
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert f'pip install ".[{extra}]"' in line


def test_one_image_needs_no_video_library(tmp_path, photo):
    env = without(tmp_path, "av")
    assert run(*EDGECOUNT, "predict", photo, "--model", "mcnet", env=env).returncode == 0


@pytest.mark.parametrize(
    "arguments",
    [
        ["watch", "rtsp://a:hunter2@127.0.0.1/1", "rtsp://a:hunter2@127.0.0.1/2"],
        ["watch", "--config=rtsp://a:hunter2@127.0.0.1/1"],
        ["predict", "x.jpg", "--engine", "http://127.0.0.1/?pwd=hunter2"],
        ["predict", "x.jpg", "--model", "rtsp://a:hunter2@127.0.0.1/1"],
        ["predict", "a:hunter2@127.0.0.1/1", "127.0.0.1/video.cgi?pwd=hunter2", "--format", "csv"],
        ["predict", "a:hunter2@127.0.0.1/1.mp4", "--format", "jsonl"],
        ["bench", "--model", "mcnet", "--input", "rtsp://a:hunter2@127.0.0.1/1"],
        ["rtsp://a:hunter2@127.0.0.1/1"],
    ],
)
def test_a_misplaced_url_shows_no_password(cli, arguments):
    result = cli(*arguments)
    assert result.exit_code in (1, 2)
    assert "127.0.0.1" in result.stderr
    assert "hunter2" not in result.stdout + result.stderr


def test_a_file_that_is_named_like_a_login_keeps_its_name(cli, photo):
    name = shutil.copy(photo, "12:30@gate.jpg")
    assert records(cli("predict", name, "--model", "mcnet", "--format", "jsonl").stdout)[0]["source"] == name


@pytest.mark.parametrize("output", SINKS)
def test_heads_are_written_only_on_request_and_never_in_the_table(output):
    card = Card(name="heads", task="density", input=Tiles(64, 64, step=8, cell=8, tile=64, margin=8))
    result = DensityResult(1.0, "low", np.ones((1, 1), np.float32), np.array([[123, 45, 6, 0.5]], np.float32))
    for heads in False, True:
        SINKS[output](text := io.StringIO(), card, heads)(Record("a.jpg", result))
        assert ("123" in text.getvalue()) == (heads and output != "table")


def test_info_says_which_cameras_a_model_knows(cli):
    shown = cli("info").stdout
    assert "Beijing bus platforms" in shown
    assert "auto picks" in shown
