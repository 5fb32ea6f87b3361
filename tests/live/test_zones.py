from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Outline

from edgecount_runtime.analytics.polygons import WHOLE_FRAME, coverage
from edgecount_runtime.analytics.smoothing import WholeCount
from edgecount_runtime.analytics.zones import Zone, ZoneReading
from edgecount_runtime.live.site import Camera
from edgecount_runtime.live.zone_meter import ZoneMeter
from edgecount_runtime.media.address import Address
from edgecount_runtime.results import Box, DensityResult, DetectionResult, LevelResult

INSIDE = st.floats(0.01, 0.99)
FRAME = np.zeros((8, 8, 3), np.uint8)
SIDE = st.integers(1, 40)


def meter(model, zone=None, **settings):
    return ZoneMeter(zone or Zone("zone"), Camera("camera", Address("clip.mp4"), **settings), model)


def lights(meter, results):
    """The first letter of each level, at two results a second."""
    return "".join(meter.read(FRAME, result, number / 2).level[0] for number, result in enumerate(results))


def counts(*values):
    return [DensityResult(value, "", np.full((1, 1), value, np.float32)) for value in values]


def scores(*highs):
    return [LevelResult("", {"low": 1 - high, "medium": 0, "high": high}) for high in highs]


@given(INSIDE, INSIDE, SIDE, SIDE)
def test_zones_that_tile_the_frame_add_up_to_its_count(counter, x, y, rows, columns):
    density = np.random.default_rng(rows).random((rows, columns), np.float32)
    result = DensityResult(float(density.sum()), "", density)
    fan = [Zone("part", (a, b, (x, y))) for a, b in pairwise([*WHOLE_FRAME, WHOLE_FRAME[0]])]
    parts = [meter(counter, zone).read(FRAME, result, 0).count for zone in fan]
    assert sum(parts) == pytest.approx(result.count, abs=0.003)


@given(st.integers(1, 7), st.integers(1, 7))
def test_each_box_is_counted_in_the_one_zone_that_holds_its_centre(counter, frame, x, y):
    """Many of these centres lie on an edge or a corner that zones share."""
    centres = [(column * 45, row * 80) for column in range(1, 8) for row in range(1, 8)]
    result = DetectionResult([Box(left - 20, top - 30, left + 20, top + 30, 1) for left, top in centres])
    fan = [Zone("part", (a, b, (x / 8, y / 8))) for a, b in pairwise([*WHOLE_FRAME, WHOLE_FRAME[0]])]
    assert sum(meter(counter, zone).read(frame, result, 0).count for zone in fan) == 49
    strip = Zone("strip", ((0, 0), ((x + 0.5) / 8, 0), ((x + 0.5) / 8, 1), (0, 1)))
    assert meter(counter, strip).read(frame, result, 0).count == 7 * x


@given(st.lists(st.floats(0.05, 0.5), min_size=4, max_size=9), st.booleans(), st.floats(0, 1))
def test_coverage_agrees_with_sampling_points(radii, backwards, turn):
    angles = turn + np.linspace(0, 2 * np.pi, len(radii), endpoint=False) * (-1 if backwards else 1)
    star = 0.5 + np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1)
    points = np.stack(np.meshgrid((np.arange(7 * 40) + 0.5) / 280, (np.arange(5 * 40) + 0.5) / 200), axis=-1)
    sampled = Outline(star).contains_points(points.reshape(-1, 2)).reshape(5, 40, 7, 40).mean(axis=(1, 3))
    assert coverage(tuple(map(tuple, star)), 5, 7) == pytest.approx(sampled, abs=0.03)


def test_a_zone_has_its_own_thresholds_and_area(counter):
    zone = Zone("zone", thresholds=(2, 4), area=8)
    assert meter(counter, zone).read(FRAME, *counts(3), 0) == ZoneReading("medium", 3, 0.375)
    assert meter(counter).read(FRAME, *counts(3), 0) == ZoneReading("low", 3, None)


@pytest.mark.parametrize("thresholds", [3, (3,)])
def test_with_one_threshold_a_zone_is_low_or_high(counter, thresholds):
    zone = meter(counter, Zone("zone", thresholds=thresholds), smoothing=0, hold=0)
    assert lights(zone, counts(0, 2, 3, 30, 2)) == "llhhl"


def test_a_level_model_classifies_the_crop(model, frame):
    seen = []

    class Spy:
        card = model.card

        def __call__(self, picture):
            seen.append(picture)
            return scores(1)[0]

    corner = Zone("zone", ((0.5, 0.25), (1, 0.25), (0.5, 1)))
    assert meter(Spy(), corner).read(frame, *scores(0), 0) == ZoneReading("high")
    (picture,) = seen
    assert picture.shape == (480, 180, 3)
    assert np.array_equal(picture[:200, :80], frame[160:360, 180:260])
    assert cv2.meanStdDev(picture[280:, 100:])[1].max() == 0  # outside the triangle


def test_smoothing_follows_time_and_not_frames(counter):
    for steps in 1, 20:
        zone = meter(counter, smoothing=2)
        zone.read(FRAME, *counts(0), 0)
        *_, last = (zone.read(FRAME, *counts(10), 2 * step / steps) for step in range(1, steps + 1))
        assert last.count == pytest.approx(10 * (1 - np.exp(-1)), abs=0.001)


@pytest.mark.parametrize(
    ("settings", "results", "wanted"),
    [
        ({"hysteresis": 0}, counts(9, 10, 9, 10, 9), "lmlml"),
        ({}, counts(9, 10, 9, 10, 9, 8, 20, 18, 17, 25, 0), "lmmmmlhhmhl"),
        ({"hold": 1.5}, counts(0, 30, 30, 30, 0, 0, 0), "lllhhhl"),
        ({"hysteresis": 0}, scores(0.45, 0.55, 0.45), "lhl"),
        ({}, scores(0.45, 0.55, 0.65, 0.45, 0.35), "llhhl"),
    ],
)
def test_hysteresis_and_hold(counter, settings, results, wanted):
    assert lights(meter(counter, **{"smoothing": 0, "hold": 0} | settings), results) == wanted


def test_by_default_noise_at_a_threshold_does_not_flicker_and_a_crowd_soon_shows(counter):
    shown = lights(meter(counter), counts(*np.random.default_rng(0).normal(9.5, 1, 120), *[40] * 6))
    assert sum(a != b for a, b in pairwise(shown[:120])) <= 2
    assert shown.endswith("h")


@pytest.mark.parametrize(("mean", "sigma"), [(0.4, 0.15), (3.5, 0.2), (35.5, 0.6)])
def test_a_whole_count_rests_in_noise_and_follows_a_change(mean, sigma):
    steady = WholeCount()
    shown = [
        steady(count, n / 2) for n, count in enumerate(np.random.default_rng(0).normal(mean, sigma, 600))
    ]
    assert sum(a != b for a, b in pairwise(shown)) <= 3
    assert [steady(*one) for one in [(80, 300.5), (83, 301), (83, 331), (None, 332)]] == [80, 80, 83, None]
