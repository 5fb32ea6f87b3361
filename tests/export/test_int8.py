"""int8 is right on a crowd whatever it was calibrated on, or is not written."""

from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from torch import nn

import edgecount
from edgecount_export import exporter
from edgecount_export.frames import Calibration
from edgecount_export.rounding import round_kernel
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.inference.fixed_size import FixedSize
from edgecount_runtime.inference.tiling import Tiles
from edgecount_runtime.model.card import Card

DARK = list(np.random.default_rng(0).normal(12, 3, (8, 120, 160, 3)).clip(0, 255).astype(np.uint8))


def results_after_dark_calibration(cli, name, paths):
    """For each engine, the int8 file's results and the fp32 file's."""
    Path("dark").mkdir()
    for number, frame in enumerate(DARK):
        cv2.imwrite(f"dark/{number}.png", frame)
    result = cli("export", "--model", name, "--calibrate", "dark", "--out", "out")
    assert result.exit_code == 0, result.stderr
    wanted = list(map(edgecount.load("out", precision="fp32", threads=1), paths))
    for engine in ENGINES:
        yield list(map(edgecount.load("out", engine=engine, precision="int8", threads=1), paths)), wanted


def test_a_counter_that_saw_only_dark_frames_counts_crowds(cli, data):
    paths = sorted(data.glob("shanghaitech/part_B_final/test_data/images/*.jpg"))[::40]
    for results in results_after_dark_calibration(cli, "litecount", paths):
        got, wanted = (np.array([result.count for result in each]) for each in results)
        assert np.abs(got - wanted).sum() < 0.03 * wanted.sum()


def test_a_level_model_that_saw_only_dark_frames_gives_every_level(cli, data):
    paths = sorted(data.glob("beijing_brt/test/frame/*"))[::8]
    for results in results_after_dark_calibration(cli, "mcnet-plain", paths):
        assert {result.level for result in results[0]} == {"low", "medium", "high"}
        got, wanted = (np.array([[*result.scores.values()] for result in each]) for each in results)
        assert np.abs(got - wanted).sum(axis=1).mean() / 2 < 0.03


@pytest.mark.parametrize(
    ("card", "end", "bias"),
    [
        (Card(name="blind", task="density", input=Tiles(64, 64, 4, 4, 64, 4)), [nn.Softplus()], [-20]),
        (Card(name="blind", task="level", input=FixedSize(4, 4)), [nn.Flatten()], [20, 0, 0]),
    ],
    ids=["density", "level"],
)
def test_a_check_that_saw_nobody_writes_no_int8_file(card, end, bias):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 4, 4, 4), nn.ReLU(), nn.Conv2d(4, len(bias), 1), *end)
    network[2].bias.data[:] = torch.tensor(bias)
    frames = [card.input.fit(frame) for frame in DARK]
    _, refused = exporter.export(network, card, Path("out"), ["onnx"], Calibration(frames[:6], frames[6:]))
    assert "finds nobody" in refused.reason
    assert [path.name for path in Path("out").iterdir()] == ["blind.onnx"]


@pytest.mark.parametrize("shape", [(8, 48, 3, 3), (8, 48, 1, 1), (8, 1, 3, 3)])
def test_the_rounding_errors_of_a_filter_cancel(shape):
    kernel = np.random.default_rng(0).normal(size=shape)
    step = np.abs(kernel).max(axis=(1, 2, 3), keepdims=True) / 64
    steps = round_kernel(kernel, 64) / step
    np.testing.assert_allclose(steps, steps.round(), atol=1e-6)
    np.testing.assert_allclose(np.abs(steps).max(axis=(1, 2, 3)), 64)
    errors = steps - kernel / step
    assert max(np.abs(errors).max(), np.abs(errors.sum(axis=(2, 3))).max()) < 1
    assert np.abs(errors.sum(axis=(1, 2, 3))).max() <= 0.5
