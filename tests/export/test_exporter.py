import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import msgspec
import numpy as np
import onnx
import pytest
import torch
from torch import nn

import edgecount
from edgecount.checkpoint import default_model
from edgecount.registry import MODELS
from edgecount_export import crowds, exporter, graph, mnn_format, mnn_int8, onnx_graph, verify
from edgecount_export.crowds import synthesise_crowds
from edgecount_export.errors import ShapeMismatchError, ValueMismatchError
from edgecount_export.formats import WRITERS, Writer
from edgecount_export.frames import Calibration, read_calibration
from edgecount_export.tasks import TASKS
from edgecount_runtime.engines import ENGINES, OUTPUT
from edgecount_runtime.inference.fixed_size import FixedSize
from edgecount_runtime.inference.tiling import Tiles
from edgecount_runtime.loading import model_files
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import Card, TrainingSet
from support import EDGECOUNT, UNSEEN_FRAME_ERROR, write_level_folders

LEARNT = TrainingSet('门 "1" --x', 50_000, frame_ids=bytes(200_000))  # longer than a command line may be
CARD = Card(name="tiny", task="level", input=FixedSize(24, 16), weights_id="a", training_sets=(LEARNT,))
FRAMES = [generated_frame(seed, 24, 16) for seed in range(8)]


@pytest.fixture
def tiny():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 8, 3), nn.ReLU(), nn.Conv2d(8, 8, 3), nn.ReLU(), nn.Conv2d(8, 3, 1)
    layers[-1].weight.data *= 100
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


def export(network, card=CARD, **options):
    outcomes = list(exporter.export(network, card, Path("out"), **options))
    return {file.path.name: file.reason for file in outcomes if isinstance(file, exporter.Failed)}


def kept():
    return sorted(path.name for path in Path("out").glob("*"))


@pytest.mark.parametrize("name", MODELS)
def test_every_model_exports_and_agrees_with_pytorch(cli, name, frame):
    result = cli("export", "--model", name)
    assert result.exit_code == 0, result.stderr
    assert len(result.stdout.splitlines()) == 3
    network, card = default_model(name)
    height, width = card.input.input_size(160, 96)
    pixels = card.input.fit(frame[:height, :width])
    with torch.no_grad():
        outputs = network(torch.tensor(pixels[..., ::-1].copy()).permute(2, 0, 1)[None] / 255)
    wanted = dict(zip(card.input.outputs, outputs if isinstance(outputs, tuple) else [outputs], strict=True))
    if card.task == "level":
        wanted[OUTPUT] = wanted[OUTPUT].softmax(dim=1)
    files = model_files(Path("exported", name))
    assert [file.path.name for file in files] == [f"{name}.mnn", f"{name}.onnx"]
    for file in files:
        assert file.card.same_model(card)
        got = ENGINES[file.engine].open(file.path, 1)(pixels)
        for output, values in wanted.items():
            assert got[output].shape == values.shape
            peaks = slice(20)  # a detector's later rows are filler, in any order
            np.testing.assert_allclose(
                got[output][peaks], values[peaks], atol=UNSEEN_FRAME_ERROR[file.engine]
            )
    assert cli("predict", "--model", f"exported/{name}", "gone.jpg").stderr.count("random weights") == (
        not card.trained
    )


def test_all_four_files_carry_the_card(tiny):
    assert export(tiny, calibration=Calibration(FRAMES[:6], FRAMES[6:])) == {}
    assert kept() == ["tiny.int8.mnn", "tiny.int8.onnx", "tiny.mnn", "tiny.onnx"]
    assert all(file.card.same_model(CARD) for file in model_files(Path("out")))
    onnx.checker.check_model(model := onnx.load("out/tiny.onnx"), full_check=True)
    assert json.loads(model.metadata_props[0].value)["card"]["training_sets"][0]["name"] == LEARNT.name


def test_a_counter_that_is_tied_to_the_traced_size_is_not_kept():
    class Tied(nn.Conv2d):
        def forward(self, images):
            return super().forward(images) * (images.shape[2] / 64)

    card = Card(name="tiny", task="density", input=Tiles(64, 64, step=4, cell=4, tile=64, margin=4))
    assert export(nn.Conv2d(3, 1, 4, 4), card) == {}
    assert edgecount.load("out")(generated_frame(0, 203, 77)).density.shape == (19, 51)
    assert list(export(Tied(3, 1, 4, 4), card)) == ["tiny.onnx", "tiny.mnn"]


def test_int8_pooling_keeps_the_strongest_values():
    torch.manual_seed(0)
    layers = (
        nn.Conv2d(3, 16, 1),
        nn.ReLU(),
        nn.MaxPool2d(4),
        nn.Conv2d(16, 16, 1),
        nn.ReLU(),
        nn.Conv2d(16, 1, 1),
    )
    for conv in layers[0], layers[3], layers[5]:
        conv.weight.data.abs_()
    card = Card(name="tiny", task="density", input=Tiles(64, 64, step=4, cell=4, tile=64, margin=4))
    noise = list(np.random.default_rng(0).integers(0, 256, (4, 32, 32, 3), np.uint8))
    assert export(nn.Sequential(*layers), card, calibration=Calibration(noise[:3], noise[3:])) == {}


def test_int8_pooling_has_a_zero_point_of_zero_whatever_its_range():
    torch.manual_seed(0)
    layers = nn.Conv2d(3, 4, 1), nn.ReLU(), nn.MaxPool2d(4), nn.Conv2d(4, 4, 1), nn.ReLU(), nn.Conv2d(4, 1, 1)
    layers[0].bias.data += 1  # so that no map is all zero
    card = Card(name="tiny", task="density", input=Tiles(64, 64, step=4, cell=4, tile=64, margin=4))
    model = onnx_graph.for_any_size(onnx_graph.tune(graph.trace(nn.Sequential(*layers), card)), card)
    for grey in range(0, 256, 2):
        scales = mnn_int8.compression_params(model, [np.full((8, 8, 3), grey, np.uint8)])
        assert scales["algo"][0]["quant_params"]["layer"][0]["output"][0]["zero_point"] == 0


def test_a_file_that_differs_is_not_kept(tiny, monkeypatch):
    monkeypatch.setattr(onnx_graph, "_fold_colour", lambda _: None)
    failures = export(tiny)
    assert [reason.startswith("its output differs from the original") for reason in failures.values()] == [
        True,
        True,
    ]
    assert kept() == []


def test_mnn_gives_up_its_fastest_convolutions_to_meet_the_limit(monkeypatch):
    checks = TASKS["level"].checks["fp32"]
    monkeypatch.setitem(checks, OUTPUT, checks[OUTPUT]._replace(limit=4e-6))
    assert export(*default_model("mcnet-plain"), formats=["mnn"]) == {}
    assert edgecount.load("out").card.careful


def test_int8_that_is_wrong_only_on_crowds_is_not_kept(tiny, monkeypatch):
    def unused_in_calibration(*arguments):
        return synthesise_crowds(*arguments)._replace(frames=[])

    monkeypatch.setattr(crowds, "synthesise_crowds", unused_in_calibration)
    tiny[0].bias.data[:] = tiny[2].bias.data[:] = 0
    dark = [frame // 40 for frame in FRAMES]
    failures = export(tiny, calibration=Calibration(dark[:6], dark[6:]))
    assert ["mean score shift" in reason for reason in failures.values()] == [True, True]
    assert kept() == ["tiny.mnn", "tiny.onnx"]


@pytest.mark.parametrize(
    ("converter", "reason"),
    [("import os; os.abort()", "crashed (Aborted)"), ("print('no such op')", "no such op")],
)
def test_a_converter_failure_costs_only_its_format(tiny, monkeypatch, converter, reason):
    monkeypatch.setattr(mnn_format, "_CONVERT", converter)
    assert reason in export(tiny)["tiny.mnn"]
    assert kept() == ["tiny.onnx"]


def test_an_engine_that_cannot_load_costs_only_its_format_and_exits_1(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "MNN", None)
    result = cli("export", "--model", "mcnet-plain", "--out", "out")
    assert (result.exit_code, kept()) == (1, ["mcnet-plain.onnx"])
    assert "mcnet-plain.mnn not written: mnn cannot load" in result.stderr


def test_int8_of_earlier_weights_does_not_outlive_them(tiny):
    export(tiny, formats=["onnx"], calibration=Calibration(FRAMES[:6], FRAMES[6:]))
    assert list(exporter.remove_outdated(CARD, Path("out"))) == []
    export(tiny, later := msgspec.structs.replace(CARD, weights_id="b"), formats=["onnx"])
    assert list(exporter.remove_outdated(later, Path("out"))) == [Path("out/tiny.int8.onnx")]
    assert edgecount.load("out").card == later


def test_an_export_that_stops_after_one_file_leaves_a_folder_that_loads(cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    shutil.copytree(MODELS["mcnet-plain"].folder, "out")
    monkeypatch.setitem(WRITERS, "mnn", Writer(interrupt, interrupt))
    assert cli("export", "--model", "mcnet-plain", "--thresholds", "3,4", "--out", "out").exit_code
    assert edgecount.load("out").card.thresholds == (3, 4)


@pytest.mark.parametrize(
    ("got", "error"),
    [([[1.0]], ShapeMismatchError), ([[1, np.nan]], ValueMismatchError), ([[1, 2.001]], ValueMismatchError)],
)
def test_each_mismatch_has_its_error(got, error):
    wanted, checks = [{OUTPUT: np.float32([[1, 2]])}], TASKS["level"].checks["fp32"]
    with pytest.raises(error):
        verify.compare(lambda _: {OUTPUT: np.float32(got)}, FRAMES[:1], wanted, checks)


def test_checked_frames_are_kept_out_of_calibration(tmp_path):
    frames, held_out = read_calibration(write_level_folders(tmp_path / "frames"), CARD)
    assert (len(frames), len(held_out)) == (9, 3)
    assert len({frame.tobytes() for frame in frames + held_out}) == 12
    with pytest.raises(edgecount.InputError, match="at least 8"):
        read_calibration(tmp_path / "frames/low", CARD)


def test_a_killed_export_keeps_its_finished_file_and_leaves_no_other():
    command = [*EDGECOUNT, "export", "--model", "mcnet-plain", "--out", "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert any("mcnet-plain.onnx" in line for line in process.stdout)
        os.killpg(process.pid, signal.SIGKILL)
    assert [path.name for path in Path("out").iterdir()] == ["mcnet-plain.onnx"]
    assert edgecount.load("out").card.name == "mcnet-plain"
