"""The shipped counter's fixed targets, in the precision that `auto` picks. One that is missed says so."""

import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data

import edgecount
from edgecount.data import open_data
from edgecount.evaluation import evaluate
from scenarios.cameras import CHANGES, share_kept
from support import ROOT

PREPARE = runpy.run_path(ROOT / "recipes/litecount/prepare.py")
MISSED = {
    *("pets_s1l1", "their mean"),
    *("ShanghaiTech B", "ShanghaiTech A", "Beijing BRT"),
    *("Padded to 1920×1080", "Grey, dim and noisy", "shop window", "far end"),
}


def cases(*names):
    missed = pytest.mark.xfail(
        strict=True, raises=AssertionError, reason="the shipped weights miss this target"
    )
    return [pytest.param(name, marks=[missed] * (name in MISSED)) for name in names]


@pytest.fixture(scope="module")
def counter():
    return edgecount.load()


@pytest.fixture(scope="module")
def mall(data):
    return open_data(data / "cameras/mall").split("all")


@pytest.fixture(scope="module")
def camera_errors(counter, data, mall, tmp_path_factory):
    clips = {
        "pets_s1l1": data / "samples/video/pets2009_s1l1.mp4",
        "pets_s2l1": data / "cameras/pets_s2l1.mp4",
        "tud_stadtmitte": data / "cameras/tud_stadtmitte.mp4",
    }
    samples = {"mall": mall}
    for name, clip in clips.items():
        folder = tmp_path_factory.mktemp(name)
        PREPARE["write"](folder, PREPARE["camera"](clip, data / f"cameras/{name}.csv", "test", 5))
        samples[name] = open_data(folder).test
    return {name: evaluate(counter, frames)[0].fields()["relative_error"] for name, frames in samples.items()}


@pytest.mark.parametrize("camera", cases("mall", "pets_s1l1", "pets_s2l1", "tud_stadtmitte", "their mean"))
def test_an_unseen_camera(camera_errors, camera):
    if camera in camera_errors:
        assert camera_errors[camera] <= 0.18
    else:
        assert np.mean(list(camera_errors.values())) <= 0.12


_MOST_MAE = {
    "ShanghaiTech B": 8.2,
    "ShanghaiTech A": 71,
    "Beijing BRT": 1.5,
    "empty_scenes": 0.5,
    "empty_halls": 1,
}


@pytest.mark.parametrize("name", cases(*_MOST_MAE))
def test_the_cards_mae(counter, name):
    (mae,) = (s.value for s in counter.card.scores if (s.data, s.split, s.metric) == (name, "test", "mae"))
    assert mae <= _MOST_MAE[name]


@pytest.fixture(scope="module")
def kiosk(counter, data):
    counts = {who: [] for who in PREPARE["KIOSK"]}
    for name, frame, _ in list(PREPARE["kiosk"](data / "cameras/kiosk.mp4"))[::2]:
        counts[Path(name).parent.name].append(counter(frame).count)
    return counts


@pytest.mark.parametrize("who", cases(*PREPARE["KIOSK"]))
def test_one_person_at_a_kiosk_reads_1_and_nobody_reads_0(kiosk, who):
    assert np.mean(np.rint(kiosk[who]) == (who != "nobody")) >= 0.95


@pytest.mark.parametrize("change", cases(*CHANGES))
def test_a_changed_picture_keeps_its_count(counter, mall, change):
    assert share_kept(counter, [cv2.imread(str(sample.path)) for sample in mall[::5]], change) >= 0.85


@pytest.mark.parametrize("part", cases("shop window", "far end"))
def test_a_part_of_the_mall(counter, mall, part):
    def inside(x, y):
        return (x < 0.12) & (y < 0.4) if part == "shop window" else (x >= 0.12) & (y < 0.25)

    true = np.mean([inside(*(sample.points / (640, 480)).T).sum() for sample in mall])
    density = np.mean([counter(sample.path).density for sample in mall], axis=0)
    y, x = (np.indices(density.shape) + 0.5) / np.reshape(density.shape, (2, 1, 1))
    assert density[inside(x, y)].sum() == pytest.approx(true, rel=0.18, abs=1)


def snow():
    rng, frame = np.random.default_rng(0), np.full((480, 640), 25, np.uint8)
    for centre in rng.integers((640, 480), size=(300, 2)).tolist():
        cv2.circle(frame, centre, int(rng.integers(1, 6)), int(rng.integers(150, 256)), cv2.FILLED)
    return cv2.GaussianBlur(frame, (0, 0), 1)


@pytest.mark.parametrize("texture", cases("gravel", "grass", "brick", "snow"))
def test_a_texture_holds_nobody(counter, texture):
    grey = snow() if texture == "snow" else getattr(skimage.data, texture)()
    assert counter(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)).count < 2
