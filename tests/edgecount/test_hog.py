"""The HOG features and the SVMs in the graph, against independent references."""

import cv2
import msgspec
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate2d
from skimage.feature import hog as reference_hog
from sklearn.svm import SVC

from edgecount.models import hog
from edgecount.models.hog import Hog
from edgecount.models.hog_svm import BEST
from edgecount.registry import MODELS
from edgecount.training.hog_svm import svm
from edgecount_runtime.media.synthetic import generated_frame

WRITE_UP = {"bins": 9, "slopes": "no"}


def grey(seed, width, height):
    return cv2.cvtColor(generated_frame(seed, width, height), cv2.COLOR_BGR2GRAY).astype(float)


def as_input(*pictures):
    return torch.tensor(np.stack(pictures), dtype=torch.float32)[:, None] / 255


def detector(**settings):
    torch.manual_seed(0)
    entry = MODELS["hog-svm"]
    return entry.build(msgspec.structs.replace(entry.card, settings=entry.card.settings | settings))


@given(st.integers(0, 1000), st.integers(2, 18))
def test_features_equal_binning_each_gradient_by_its_angle(seed, bins):
    picture = np.random.default_rng(seed).uniform(0, 255, (36, 42))
    along_x, along_y = picture[1:-1, 2:] - picture[1:-1, :-2], picture[2:, 1:-1] - picture[:-2, 1:-1]
    width = np.pi / bins
    away = np.abs(
        (np.arctan2(along_y, along_x) - np.arange(bins)[:, None, None] * width + np.pi / 2) % np.pi
        - np.pi / 2
    )
    shares = np.hypot(along_x, along_y) * np.sin(np.maximum(width - away, 0)) / np.sin(width)
    planes = [*shares, hog.SLOPE_WEIGHT * along_x, hog.SLOPE_WEIGHT * along_y]
    cells = np.stack(
        [correlate2d(plane, np.outer([1, 2, 2, 1], [1, 2, 2, 1]) / 36, "valid")[::3, ::3] for plane in planes]
    )
    wanted = cells / np.sqrt(np.square(cells[:bins]).sum(axis=0) + hog.NOISE**2)
    np.testing.assert_allclose(Hog(36, 3, 11, bins, slopes=True)(as_input(picture))[0], wanted, atol=2e-4)


def test_features_agree_with_scikit_image():
    """It has hard bins, which start where ours are centred, so ours are averaged in pairs."""
    picture = cv2.GaussianBlur(np.random.default_rng(0).uniform(0, 255, (160, 160)), (0, 0), 3) * 20
    theirs = reference_hog(picture, 9, (8, 8), (1, 1), "L2", feature_vector=False)[:, :, 0, 0]
    ours = Hog(34, 8, 4, 9, slopes=False)(as_input(np.pad(picture, 1, "edge")))[0].permute(1, 2, 0).numpy()
    assert np.corrcoef((ours + np.roll(ours, -1, axis=2)).ravel(), theirs.ravel())[0, 1] > 0.9


@pytest.mark.parametrize(
    ("settings", "features"),
    [({}, 968), (WRITE_UP | {"cells": 3}, 81), (WRITE_UP | {"cells": 4, "kernel": "linear"}, 144)],
)
@torch.no_grad()
def test_dense_scores_equal_those_of_each_window_alone(settings, features):
    network, picture = detector(**settings), grey(1, 160, 130)
    windows = np.lib.stride_tricks.sliding_window_view(picture, (36, 36))[::3, ::3]
    alone = network.hog.of_windows(as_input(*windows.reshape(-1, 36, 36)))
    assert alone.shape[1] == features
    linear = network.linear(alone).view(windows.shape[:2])
    torch.testing.assert_close(network.dense_scores(network.hog(as_input(picture)))[0, 0], linear)

    x, y, margin, score = network(as_input(picture)).T
    peaks = linear[linear == torch.max_pool2d(linear[None], 3, 1, 1)[0]].sort(descending=True).values[:BEST]
    given = slice(len(peaks))
    torch.testing.assert_close(margin[given], peaks - network.gate)
    final = network.rbf(alone).view(linear.shape) if network.rbf else linear
    torch.testing.assert_close(score[given], final[y.long() // 3, x.long() // 3][given])


def test_the_rbf_stage_scores_as_scikit_learn_does_and_survives_reduction():
    torch.manual_seed(0)
    features = torch.randn(1500, 4) @ torch.randn(4, 30)
    inside = features.norm(dim=1) < features.norm(dim=1).median()
    full = svm.fit_rbf(features, inside)
    machine = SVC(C=svm.RBF_COST, gamma=svm.SPREAD / float(features.var(dim=0).sum())).fit(features, inside)
    wanted = machine.decision_function(features)
    np.testing.assert_allclose(full(features).detach(), wanted, atol=0.02)
    small = svm.reduce(full, [features], components=6, vectors=32)
    assert np.mean((small(features).detach().numpy() > 0) == (wanted > 0)) > 0.95
