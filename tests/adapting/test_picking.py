import shutil
import subprocess
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import pytest

from edgecount.adapting import sources
from edgecount.adapting.folder import Folder, as_heads
from edgecount.adapting.picking import pick_frames
from edgecount.adapting.sources import Sources
from edgecount.data import open_data
from edgecount_runtime.errors import InputError
from edgecount_runtime.media.capture import Capture
from scenarios.watch.rig import MjpegCamera
from support import ROOT, tool, write_dotted_frames, write_tree, write_video

OUT = Folder(Path("out"))


def pick(*names, most=12, minutes=5, **capture):
    return pick_frames(Sources(list(map(str, names)), Capture(**capture), minutes, OUT), most, OUT, "")


def greys(split="*"):
    return [round(cv2.imread(str(path)).mean()) for path in sorted(OUT.frames.glob(f"{split}/*.jpg"))]


def flat(grey):
    return np.full((48, 64, 3), grey, np.uint8)


def write_greys(folder, levels):
    Path(folder).mkdir()
    for number, grey in enumerate(levels):
        cv2.imwrite(f"{folder}/{number}.png", flat(grey))
    return folder


def test_a_rare_sight_is_picked_and_whole_stretches_are_kept_out():
    pick(write_greys("day", [*range(41), 250, *range(42, 90)]))
    assert 250 in greys("train")
    assert (len(greys("train")), len(greys("val"))) == (10, 2)
    assert set(greys("val")) <= {*range(15, 20), *range(45, 50), *range(75, 80)}


@pytest.mark.parametrize("container", ["mp4", "ts", "avi"])
def test_a_long_recording_is_covered_to_its_end_from_key_frames(container, monkeypatch):
    monkeypatch.setattr(sources, "MOST_CANDIDATES", 16)
    decoded, pictures = count(), sources.timed_pictures
    monkeypatch.setattr(
        sources, "timed_pictures", lambda *how: (p for p in pictures(*how) if next(decoded) >= 0)
    )
    fade = "color=white:s=64x48:r=5:d=400,fade=in:d=400"
    command = [tool("ffmpeg"), "-v", "error", "-f", "lavfi", "-i", fade, "-c:v", "libx264", "-g", "10"]
    subprocess.run([*command, f"long.{container}"], check=True)
    found = Sources([f"long.{container}"], Capture(), 5, OUT)
    pick_frames(found, 16, OUT, "")
    assert np.diff([0, *sorted(greys()), 255]).max() < 45
    assert next(decoded) < 2000 / 4
    assert not found.faults


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_folders_labels_come_along_and_stay_on_their_heads(degrees):
    write_dotted_frames(Path("door"), 5)
    write_greys("door/more", range(6))
    pick("door", rotate=degrees)
    labelled = open_data(OUT.frames).train
    assert [sample.count for sample in labelled] == [2, 4, 6, 8, 10]
    for sample in labelled:
        x, y = sample.points.astype(int).T
        assert cv2.imread(str(sample.path))[y, x].min() > 180


def test_a_folders_test_frames_are_not_learnt():
    Path("door").mkdir()
    write_dotted_frames(Path("door/train"), 4)
    write_dotted_frames(Path("door/test"), 2, size=(80, 48))
    pick("door")
    data = open_data(OUT.frames)
    assert ([one.count for one in data.train], [one.count for one in data.validation]) == (
        [2, 4, 6, 8],
        [2, 4],
    )


def test_a_damaged_image_is_reported_and_the_rest_are_used(caplog):
    write_tree(Path(write_greys("day", range(6))), {"bad.jpg": "not a picture"})
    found = Sources(["day"], Capture(), 5, OUT)
    assert (len(pick_frames(found, 12, OUT, "").frames), found.faults) == (6, 1)


def test_a_stopped_live_recording_carries_on_and_keeps_no_password(monkeypatch):
    levels, written, write = count(), [], sources.write_file
    camera = MjpegCamera(lambda: flat(next(levels) % 256))
    url = camera.url.replace("//", "//viewer:secret@")

    def stopping(path, content):
        written.append(path)
        if len(written) == 4:
            raise KeyboardInterrupt
        write(path, content)

    monkeypatch.setattr(sources, "write_file", stopping)
    with pytest.raises(KeyboardInterrupt):
        pick(url, minutes=0.05)
    record = pick(url, minutes=0.05)
    camera.close()
    assert (len(record.frames), len(written)) == (6, 7)
    assert sorted(path.name for path in OUT.root.iterdir()) == ["adapt.json", "frames"]
    assert "secret" not in (OUT.root / "adapt.json").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.mp4"], "absent.mp4: no such file"),
        (["stalled"], "at least 4 different frames"),
        (["clip.mp4", "--out", "mine"], "mine/frames: is there already"),
        (["stalled", "--out", "stalled"], "needs a folder of its own"),
        (["clip.mp4", "--out", "out"], "holds frames of other sources"),
        (["--out", "stalled"], "holds no frames to carry on with"),
        (["clip.mp4", "--backbone", "absent.safetensors"], "cannot load absent.safetensors: no such file"),
        (["clip.mp4", "--backbone", "clip.mp4"], "cannot load clip.mp4"),
        (
            ["clip.mp4", "--init", ROOT / "checkpoints/litecount-0.3.0.safetensors"],
            "before litecount found heads",
        ),
        (["mine"], "labels.csv: row 2"),
    ],
    ids=str,
)
def test_what_cannot_work_gets_one_line_and_loses_nothing(cli, arguments, cause):
    write_video("clip.mp4", 12)
    write_greys("stalled", [7] * 9)
    pick(write_greys("day", range(6)))
    shutil.copytree("day", "mine/frames")
    write_tree(Path("mine"), {"labels.csv": "image,x,y\nframes/0.png,left,3"})
    before = set(Path().rglob("*.*"))
    result = cli("adapt", *arguments)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, cause in line) == (1, True), line
    assert before <= set(Path().rglob("*.*"))


def test_the_first_versions_record_opens_and_a_later_ones_is_refused():
    stored = (ROOT / "tests/fixtures/0.5.0/adapt.json").read_text()
    write_tree(OUT.root, {"adapt.json": stored})
    taught, waiting = OUT.read_record().frames
    assert (taught.origin, taught.pixels, taught.is_kept_out) == (b"\0\1\2\3", 307328, False)
    assert as_heads(taught.teacher)[1].tolist() == pytest.approx([90, 20, 8, 0.15])
    assert (waiting.teacher, waiting.is_kept_out) == (None, True)
    for old, new, cause in ('"version":1', '"version":2', "upgrade"), ("val/001", "../001", "damaged"):
        write_tree(OUT.root, {"adapt.json": stored.replace(old, new)})
        with pytest.raises(InputError, match=cause):
            OUT.read_record()
