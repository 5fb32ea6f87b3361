import itertools

import cv2
import numpy as np
import pytest

from edgecount_runtime.analytics.health import Health
from edgecount_runtime.live.site import Camera
from edgecount_runtime.media.address import Address
from edgecount_runtime.media.video import read_video
from live_support import scene

_rng = np.random.default_rng(0)


def statuses(frames, step=1, **settings):
    camera = Camera("camera", Address("clip.mp4"), **settings)
    health = Health(camera.min_detail, camera.frozen_after, camera.still_after)
    return [health.check(frame, number * step) for number, frame in enumerate(frames)]


def with_clock(frame):
    return cv2.putText(frame, "2027-01-02 12:00:00", (10, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255,) * 3, 2)


@pytest.fixture
def street(pets):
    return [current.frame for current in itertools.islice(read_video(pets, 1), 12)]


def test_real_scenes_are_believed_even_when_dim_or_played_in_a_loop(data, street):
    platforms = [cv2.imread(str(path)) for path in sorted(data.glob("beijing_brt/test/frame/*"))[::20]]
    assert set(statuses([*platforms, *(frame // 3 for frame in platforms), *street * 3])) == {"ok"}


def test_a_covered_lens(street):
    dark = np.random.default_rng(0).normal(20, 5, (480, 640, 3)).astype(np.uint8)
    misted = cv2.resize(cv2.GaussianBlur(cv2.resize(street[0], (160, 120)), (0, 0), 10), (640, 480))
    covers = [np.zeros_like(dark), np.full_like(dark, 255), dark, with_clock(dark.copy()), misted]
    assert statuses(covers) == ["covered"] * 5
    assert statuses(covers, min_detail=0) == ["ok"] * 5


def test_a_picture_on_the_edge_of_covered_does_not_flicker():
    def with_detail(columns):
        frame = np.full((48, 64, 3), 100, np.uint8)
        frame[:, : columns - 1 : 2] = 200
        return frame

    assert statuses(map(with_detail, [7, 4, 7, 4, 7, 32])) == ["ok", *["covered"] * 4, "ok"]


def test_a_repeated_picture_is_frozen_until_it_changes(street):
    assert statuses([street[0]] * 12 + [street[1]]) == ["ok"] * 10 + ["frozen"] * 2 + ["ok"]
    assert set(statuses([street[0]] * 12, frozen_after=0)) == {"ok"}


def test_a_cycle_of_compressed_copies_is_frozen(street):
    copies = [cv2.imencode(".jpg", street[0], [cv2.IMWRITE_JPEG_QUALITY, level])[1] for level in (50, 70, 90)]
    assert statuses([cv2.imdecode(copy, cv2.IMREAD_COLOR) for copy in copies] * 5)[-1] == "frozen"


@pytest.mark.parametrize(("key_every", "first_frozen"), [(1, 10), (25, 25), (1000, 65)])
def test_a_stream_is_frozen_only_once_a_key_frame_repeats_it(street, key_every, first_frozen):
    health = Health(3, 10, 0)
    said = [health.check(street[0], seconds, seconds % key_every + 0.1) for seconds in range(70)]
    assert said == ["ok"] * first_frozen + ["frozen"] * (70 - first_frozen)


def test_a_quiet_stream_that_repeats_itself_between_key_frames_is_believed():
    health, keys = Health(3, 10, 0), [scene() for _ in range(4)]
    assert {health.check(keys[seconds // 25], seconds, seconds % 25 + 0.1) for seconds in range(100)} == {
        "ok"
    }


def test_a_quiet_scene_is_believed_however_long_nobody_moves():
    quiet = [scene() for _ in range(31)]
    assert set(statuses(quiet, step=100)) == {"ok"}
    assert statuses(quiet, step=10, still_after=300) == ["ok"] * 30 + ["frozen"]


def noisy(frame, sigma):
    return np.clip(frame + _rng.normal(0, sigma, frame.shape[:2])[..., None], 0, 255).astype(np.uint8)


@pytest.mark.parametrize("size", [(1280, 720), (640, 480), (320, 240), (160, 120)])
@pytest.mark.parametrize("sigma", [12, 60])
def test_no_signal_is_not_counted(size, sigma):
    frames = [noisy(np.full((*size[::-1], 3), 128), sigma) for _ in range(3)]
    compressed = [
        cv2.imdecode(cv2.imencode(".jpg", one, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], 1) for one in frames
    ]
    enlarged = [with_clock(cv2.resize(one, (640, 480))) for one in frames]
    assert "ok" not in statuses(frames) + statuses(compressed) + statuses(enlarged)[1:]


def test_too_dark_is_unknown_and_dim_and_noisy_is_not(data, street):
    mall = [cv2.imread(str(path)) for path in sorted(data.glob("samples/mall/frames/*"))[:3]]
    for frames in mall, street[:3]:
        for gain, sigma in (0.5, 15), (0.5, 25), (0.3, 8):
            assert set(statuses(noisy(one * gain, sigma) for one in frames)) == {"ok"}
        for gain, sigma in (0.13, 0), (0.1, 8), (0.05, 25):
            assert "ok" not in statuses(with_clock(noisy(one * gain, sigma)) for one in frames)


def test_a_packed_crowd_is_not_noise(data):
    crowds = [*data.glob("samples/ucf*/**/*.jpg"), *data.glob("samples/shanghaitech/**/*.jpg")]
    assert crowds
    for crowd in (cv2.resize(cv2.imread(str(path)), (640, 480)) for path in crowds):
        moving = [noisy(np.roll(crowd, shift, axis=1), 4) for shift in (0, 0, 8, 16)]
        assert statuses(moving) == ["ok"] * 4
