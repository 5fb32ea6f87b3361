"""int8 is right on a crowd whatever it was calibrated on, or is not written."""

from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest
import torch
from torch import nn

import edgecount
from edgecount.registry import MODELS
from edgecount_export import exporter
from edgecount_export.frames import Calibration, read_calibration
from edgecount_export.rounding import round_kernel
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.inference.fixed_size import FixedSize
from edgecount_runtime.inference.tiling import Tiles
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.autotune import Tuning, save_tuning
from edgecount_runtime.model.card import Card, Int8Shift
from edgecount_runtime.model.file import ModelFile
from edgecount_runtime.model.preferences import is_trusted, ranked
from support import write_dotted_frames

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


class Residual(nn.Conv2d):
    def forward(self, features):
        return (features + super().forward(features)).relu()


def test_residual_sums_survive_int8_and_the_card_says_how_well():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 8, 4, 4), nn.ReLU(), Residual(8, 8, 1), Residual(8, 8, 1), nn.Conv2d(8, 1, 1)
    layers[-1].weight.data.abs_()
    card = Card(name="tiny", task="density", input=Tiles(64, 64, 4, 4, 64, 4))
    frames = [generated_frame(seed, 32, 32) for seed in range(12)]
    list(
        exporter.export(
            nn.Sequential(*layers), card, Path("out"), calibration=Calibration(frames[:8], frames[8:])
        )
    )
    wanted = np.array([edgecount.load("out/tiny.onnx")(frame).count for frame in frames[8:]])
    for engine in ENGINES:
        model = edgecount.load("out", engine=engine, precision="int8")
        shift = np.abs([model(frame).count for frame in frames[8:]] - wanted).sum() / wanted.sum()
        assert model.card.int8_shift == Int8Shift(pytest.approx(shift, abs=2e-5), 4)
        assert edgecount.load("out", engine=engine).card.precision == "fp32"


@pytest.mark.parametrize("tuned", [False, True])
@pytest.mark.parametrize(
    ("shift", "wanted"),
    [
        (Int8Shift(0.019, 32), "int8"),
        (Int8Shift(0.021, 64), "fp32"),
        (Int8Shift(0, 31), "fp32"),
        (None, "int8"),
    ],
)
def test_auto_picks_int8_only_if_it_was_close_on_enough_frames(shift, wanted, tuned):
    fp32, cpu = MODELS["litecount"].card, Cpu("x86_64", "any", frozenset())
    int8 = msgspec.structs.replace(fp32, precision="int8", int8_shift=shift)
    if tuned:
        save_tuning(cpu, fp32.name, Tuning("onnxruntime", "int8", "one"))
    order = ranked([ModelFile(Path("a.int8.onnx"), int8), ModelFile(Path("a.mnn"), fp32)], cpu)
    assert (order[0][0].card.precision, len(order)) == (wanted, 2)


@pytest.mark.parametrize(("name", "gmacs", "trusted"), [("litecount", 2, True), ("ia-dccn", 245, False)])
def test_a_large_network_is_checked_on_too_few_frames_for_auto(name, gmacs, trusted):
    card = msgspec.structs.replace(MODELS[name].card, macs=gmacs * 10**9)
    held_out = read_calibration(write_dotted_frames(Path("frames"), 60), card).held_out
    assert is_trusted(msgspec.structs.replace(card, int8_shift=Int8Shift(0, len(held_out)))) == trusted
