import itertools

import cv2
import numpy as np
import pytest
import scipy.ndimage
import torch
from hypothesis import given
from hypothesis import strategies as st

from edgecount.training import augment
from edgecount.training.augment import View
from edgecount.training.muon import orthogonalise

seeds = st.integers(0, 10**6)


def dotted(rng, size=(120, 200)):
    """A black frame with a white dot at its one point."""
    frame = np.zeros((size[1], size[0], 3), np.uint8)
    pixel = rng.integers(4, np.array(size) - 4)
    cv2.circle(frame, pixel.tolist(), 2, (255, 255, 255), cv2.FILLED)
    return View(frame, ((pixel + 0.5) / size).astype(np.float32)[None])


@given(seeds)
def test_zooming_out_loses_no_pixel(seed):
    rng = np.random.default_rng(seed)
    frame = rng.integers(1, 256, (50, 90, 3), np.uint8)
    wider = augment.zoom_out(frame, rng, 1)
    assert np.array_equal(wider[wider > 0], frame.ravel())


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1))), st.sampled_from([1, 7, 28]))
def test_cells_keep_the_count(points, cells):
    grid = augment.cell_counts(np.array(points, np.float32).reshape(-1, 2), cells)
    assert grid.sum() == pytest.approx(len(points), abs=1e-4)


def test_cells_are_rows_then_columns():
    assert augment.cell_counts(np.float32([[0.75, 0.25]]), 2).tolist() == [[0, 1], [0, 0]]


@pytest.mark.parametrize("shape", [(16, 90), (90, 16)])
def test_muon_updates_are_close_to_the_svds_orthogonal_factor(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0))
    u, _, vh = torch.linalg.svd(matrix, full_matrices=False)
    assert torch.linalg.matrix_norm(orthogonalise(matrix) - u @ vh, ord=2) < 0.35


@given(seeds, st.integers(20, 250), st.integers(16, 64))
def test_crops_that_tile_a_frame_hold_each_head_once(seed, side, size):
    rng = np.random.default_rng(seed)
    # Heads on the border, on the lines between crops, and on each other.
    points = np.vstack([rng.random((20, 2)), [[0, 0], [1, 1], [1, 1], [min(side / 120, 1), 0.5]]])
    view = View(np.zeros((200, 120, 3), np.uint8), points.astype(np.float32))
    first = -rng.integers(0, side, 2) * rng.integers(2)
    corners = itertools.product(range(first[0], 120, side), range(first[1], 200, side))
    crops = [augment.mirror(augment.crop(view, np.array(corner), side, size)) for corner in corners]
    assert {crop.frame.shape for crop in crops} == {(size, size, 3)}
    maps = np.stack([augment.cell_counts(crop.points, 8, rng.choice([0, 0.5, 4])) for crop in crops])
    pooled = torch.nn.functional.avg_pool2d(torch.tensor(maps), 4, divisor_override=1)
    assert pooled.sum().item() == pytest.approx(24, abs=1e-3)


@given(seeds, st.integers(60, 300))
def test_points_stay_on_their_heads_in_a_crop(seed, side):
    rng = np.random.default_rng(seed)
    view = dotted(rng)
    frame, points = augment.crop(view, augment.random_corner(view, side, rng), side, 200)
    weights = frame[..., 0].astype(float)
    if len(points) and ((points > 0.06) & (points < 0.94)).all():
        centre = np.average(np.indices(weights.shape).reshape(2, -1), axis=1, weights=weights.ravel())
        assert points[0] * 200 == pytest.approx(centre[::-1] + 0.5, abs=0.3)


def test_away_from_borders_a_head_is_scipys_gaussian():
    spike = np.zeros((56, 56))
    spike[20, 30] = 1
    got = augment.cell_counts(np.float32([[30.5, 20.5]]) / 56, 56, 3)
    np.testing.assert_allclose(got, scipy.ndimage.gaussian_filter(spike, 3, truncate=6), atol=1e-6)
