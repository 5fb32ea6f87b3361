"""The input rules, around a network whose answer is known: one person for each white pixel."""

import cv2
import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecount_runtime.engines import OUTPUT
from edgecount_runtime.inference.tiling import Tiles
from edgecount_runtime.inference.zooming import Zoom
from edgecount_runtime.media.images import rescale
from edgecount_runtime.model.card import Card
from edgecount_runtime.outputs.draw import heat_map
from edgecount_runtime.results import DensityResult

TILES = Tiles(128, 96, step=16, cell=4, tile=96, margin=16)
ZOOM = Zoom(256, 192, step=16, cell=4, tile=224, margin=16, crowded=20)
seeds, sides = st.integers(0, 10**6), st.integers(1, 700)


def brightness(pixels):
    height, width, _ = pixels.shape
    return (
        pixels[..., 0].reshape(1, 1, height // 4, 4, width // 4, 4).sum(axis=(3, 5), dtype=np.float32) / 255
    )


def blurred(pixels):
    """It looks as far as the margin, and is wrong near the edge of what it is fed."""
    return cv2.blur(brightness(pixels)[0, 0], (7, 7), borderType=cv2.BORDER_CONSTANT)[None, None]


def blobs(pixels):
    """A person for each white blob, so people too close for the scale are counted as one."""
    density = np.zeros_like(brightness(pixels))
    for x, y in cv2.connectedComponentsWithStats(np.uint8(pixels[..., 0] > 30))[3][1:]:
        density[0, 0, int(y) // 4, int(x) // 4] += 1
    return density


def watched(network):
    def run(pixels):
        run.shapes.append(pixels.shape[:2])
        return {OUTPUT: network(pixels)}

    run.shapes = []
    return run


@given(seeds, sides, sides)
def test_tiles_give_the_map_of_the_whole_frame(seed, width, height):
    frame = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    density = TILES.feed(run := watched(blurred), frame)[OUTPUT]
    np.testing.assert_allclose(density, blurred(rescale(frame, 1, 16))[0, 0], rtol=1e-4)
    ((fed_height, fed_width),) = set(run.shapes)
    assert fed_height * fed_width <= 1.1 * 128 * 96
    assert fed_height % 16 == fed_width % 16 == 0


@given(st.floats(0.02, 1))
def test_shrinking_skips_no_pixel(scale):
    stripes = np.zeros((640, 640, 3), np.uint8)
    stripes[:, ::8] = 240
    assert rescale(stripes, scale).mean() == pytest.approx(30, rel=0.15)


def test_a_sparse_frame_of_any_size_takes_one_pass():
    frame, rule = np.zeros((1536, 2048, 3), np.uint8), msgspec.structs.replace(ZOOM, crowded=300)
    for x in range(100, 2000, 400):
        frame[700:740, x : x + 40] = 255
    assert rule.feed(run := watched(blobs), frame)[OUTPUT].sum() == 5
    assert run.shapes == [(192, 256)]


def test_only_a_crowded_part_is_looked_at_closely():
    frame = np.zeros((768, 1024, 3), np.uint8)
    frame[600:640, 800:840] = 255
    for y, x in np.ndindex(8, 8):  # pairs that merge at a quarter of the size, but not at a half
        for left in 64 + 32 * x, 72 + 32 * x:
            frame[64 + 32 * y : 68 + 32 * y, left + 2 : left + 6] = 255
    density = msgspec.structs.replace(ZOOM, crowded=40).feed(run := watched(blobs), frame)[OUTPUT]
    assert blobs(rescale(frame, 0.25)).sum() < 70
    assert density.sum() == pytest.approx(129, rel=0.05)
    assert density[24:, 32:].sum() == 1
    assert sum(height * width for height, width in run.shapes) < 768 * 1024 / 3


@given(sides, sides)
def test_a_closer_look_that_finds_the_same_crowd_keeps_the_count(width, height):
    def evenly(pixels):
        return np.full_like(cells := brightness(pixels), 5000 / cells.size)

    frame = np.zeros((min(height, 90), min(width, 120), 3), np.uint8)
    assert ZOOM.feed(run := watched(evenly), frame)[OUTPUT].sum() == pytest.approx(5000, rel=1e-3)
    assert len(run.shapes) == 2


def test_crowds_in_slanting_bands_cost_no_more_than_one_that_fills_the_frame():
    y, x = np.indices((768, 1024))
    bands = np.dstack([np.uint8((x + y) % 320 < 40) * 255] * 3)
    fed = []
    for frame in bands, np.full_like(bands, 255):
        ZOOM.feed(run := watched(brightness), frame)
        fed.append(sum(height * width for height, width in run.shapes))
    assert fed[0] <= fed[1] < 2 * 768 * 1024


@pytest.mark.parametrize("wrong", [{"width": 100}, {"cell": 5}, {"margin": 48}])
def test_a_rule_that_cannot_tile_is_refused(wrong):
    with pytest.raises(ValueError, match="tile"):
        Tiles(**{"width": 128, "height": 96, "step": 16, "cell": 4, "tile": 96, "margin": 16} | wrong)


def test_the_heat_map_lies_where_the_people_are():
    frame, density = np.full((200, 300, 3), 90, np.uint8), np.zeros((25, 38), np.float32)
    assert np.array_equal(heat_map(frame, density + 1e-5), frame)
    density[18, 30] = 12.4
    result = DensityResult.from_outputs({OUTPUT: density}, Card(name="x", task="density", input=TILES))
    assert result.fields() == {"count": pytest.approx(12.4), "level": "medium"}
    changed = np.argwhere((heat_map(frame, result.density) != frame).any(axis=2))
    assert changed.mean(axis=0) == pytest.approx([148, 241], abs=2)


@pytest.mark.parametrize(
    ("size", "fed"), [((64, 96), (96, 144)), ((144, 192), (192, 256)), ((576, 768), (192, 256))]
)
def test_a_small_frame_is_enlarged_towards_the_rules_size(size, fed):
    msgspec.structs.replace(ZOOM, enlarge=1.5).feed(run := watched(blobs), np.zeros((*size, 3), np.uint8))
    assert run.shapes == [fed]
