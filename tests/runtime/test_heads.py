"""The `scales` rule, around a network whose answer is known: a head for each white disc that it can see."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecount_runtime.engines import OUTPUT
from edgecount_runtime.inference.heads import HEADS, SIZE, find_heads
from edgecount_runtime.inference.scales import Scales
from edgecount_runtime.model.card import Card
from edgecount_runtime.outputs.draw import annotate, heat_map
from edgecount_runtime.results import DensityResult

RULE = Scales(1024, 768, 32, 8, 896, 64, largest_head=48, small_head=16, threshold=0.4, crowded=3)
CARD = Card(name="discs", task="density", input=RULE)


def discs(pixels):
    """It is unsure of tiny discs, blind to large ones, and sees a little of somebody everywhere."""
    density = np.full((len(pixels) // 8, pixels.shape[1] // 8), 0.002, np.float32)
    size = np.full_like(density, np.log(11))
    _, _, stats, centres = cv2.connectedComponentsWithStats(np.uint8(pixels[..., 0] > 100))
    for (x, y), side in zip(centres[1:], stats[1:, 2:4].max(axis=1), strict=True):
        if side <= 52:
            cell = int(y + 0.5) // 8, int(x + 0.5) // 8
            density[cell], size[cell] = density[cell] + (0.8 if side > 5 else 0.3), np.log(side)
    return {OUTPUT: density[None, None], SIZE: size[None, None]}


def counted(frame, network=discs):
    return DensityResult.from_outputs(RULE.feed(network, frame), CARD)


@given(st.integers(0, 10**6), st.sampled_from([(1080, 1920), (768, 1024), (1440, 1920), (1920, 1080)]))
def test_heads_from_6_to_300_pixels_count_once_wherever_they_are(seed, shape):
    rng, frame = np.random.default_rng(seed), np.zeros((*shape, 3), np.uint8)
    places = np.argwhere(np.ones(np.floor_divide(shape, 380)))[:, ::-1] * 380 + 190
    places = places + rng.integers(-25, 25, places.shape)
    radii = np.rint(np.exp(rng.uniform(np.log(3), np.log(150), len(places)))).astype(int)
    for place, radius in zip(places.tolist(), radii.tolist(), strict=True):
        cv2.circle(frame, place, radius, (255, 255, 255), cv2.FILLED)
    result = counted(frame)
    assert result.count == len(result.heads) == len(places)
    for place, radius in zip(places, radii, strict=True):
        (head,) = (head for head in result.heads if np.abs(place - head[:2]).max() < max(10, radius))
        assert head.size == pytest.approx(2 * radius + 1, rel=0.2, abs=2)


def test_faint_density_with_no_head_in_it_counts_as_nobody():
    result = counted(np.zeros((480, 640, 3), np.uint8))
    assert (result.count, result.heads) == (0, [])


def test_a_crowd_too_dense_for_marks_counts_as_its_map_does():
    def crowd(pixels):
        shape = 1, 1, len(pixels) // 8, pixels.shape[1] // 8
        density = np.random.default_rng(0).uniform(0.3, 0.5, shape).astype(np.float32)
        return {OUTPUT: density * (shape[2] == 96), SIZE: np.full(shape, np.log(8), np.float32)}

    result = counted(np.zeros((768, 1024, 3), np.uint8), crowd)
    assert result.count == pytest.approx(0.4 * 96 * 128, rel=0.01)
    assert len(result.heads) < result.count / 2


def test_a_crowd_that_a_coarser_look_does_not_see_is_not_counted():
    def seats(pixels):
        shape = 1, 1, len(pixels) // 8, pixels.shape[1] // 8
        density = np.zeros(shape, np.float32)
        density[..., 30:60:3, 30:90:3] = 0.8 * (shape[2] == 96)
        return {OUTPUT: density, SIZE: np.full(shape, np.log(20), np.float32)}

    assert counted(np.zeros((768, 1024, 3), np.uint8), seats).count == 0


def test_a_frame_that_is_not_shrunk_costs_an_eighth_more_than_one_look():
    fed = []
    RULE.feed(lambda pixels: fed.append(pixels.size) or discs(pixels), np.zeros((768, 1024, 3), np.uint8))
    assert sum(fed) / (768 * 1024 * 3) == pytest.approx(1.125, abs=0.01)


def test_a_head_lies_at_the_centre_of_its_mass():
    density = np.zeros((12, 16), np.float32)
    density[3:5, 9:11] = [[0.5, 0.25], [0.125, 0.125]]
    heads = find_heads(density, np.full_like(density, np.log(20)), 8)
    np.testing.assert_allclose(heads, [[79, 30, 20, 1]], rtol=1e-5)


@pytest.mark.parametrize(("size", "heads"), [(16, 2), (80, 1)])
def test_two_peaks_are_one_head_if_it_is_large_enough_to_hold_both(size, heads):
    density = np.zeros((12, 16), np.float32)
    density[5, [6, 9]] = 0.5, 0.4
    found = find_heads(density, np.full_like(density, np.log(size)), 8)
    assert (len(found), found[:, 3].sum()) == (heads, pytest.approx(0.9))


def test_a_colour_of_the_heat_map_means_the_same_in_every_picture():
    frame, density = np.full((384, 512, 3), 90, np.uint8), np.zeros((48, 64), np.float32)
    density[10, 10] = 1
    alone = heat_map(frame, density)
    density[30:, 40:] = 2
    assert alone[84, 84].tolist() != [90, 90, 90]
    assert np.array_equal(heat_map(frame, density)[:160, :160], alone[:160, :160])


def test_a_drawing_rings_each_head():
    frame, density = np.zeros((384, 512, 3), np.uint8), np.zeros((48, 64), np.float32)
    outputs = {OUTPUT: density, HEADS: np.float32([[300, 200, 50, 0.9]])}
    ring = np.argwhere(annotate(frame, DensityResult.from_outputs(outputs, CARD))[100:300, 100:400, 0] > 200)
    assert np.hypot(*(ring - (100, 200)).T) == pytest.approx(30, abs=3)
