import itertools

import cv2
import numpy as np
import pytest

from edgecount_runtime.analytics.health import Health
from edgecount_runtime.live.site import Camera
from edgecount_runtime.media.address import Address
from edgecount_runtime.media.video import read_video
from live_support import scene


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


def test_a_quiet_scene_is_believed_for_minutes():
    assert statuses([scene() for _ in range(31)], step=10) == ["ok"] * 30 + ["frozen"]
    assert set(statuses([scene(number // 20) for number in range(40)], step=10)) == {"ok"}
