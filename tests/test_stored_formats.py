"""Files that earlier releases wrote, which every later one must open. Never make them again."""

import json
import re
import shutil
from pathlib import Path

import msgspec
import pytest

import edgecount
from edgecount.checkpoint import load_model
from edgecount.registry import MODELS
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.inference.whole_frame import WholeFrame
from edgecount_runtime.live.site import read_site
from edgecount_runtime.model.autotune import Tuning, autotune_path, saved_tuning
from edgecount_runtime.model.card import TrainingSet, parse_card
from edgecount_runtime.model.file import envelope, open_model_file, seal
from edgecount_runtime.model.preferences import is_trusted
from support import ROOT

STORED = ROOT / "tests/fixtures"
FRAME = STORED / "frame.png"


def answer(model):
    result = model(FRAME)
    return result.scores["low"] if model.card.task == "level" else result.count


@pytest.mark.parametrize(
    ("name", "frames", "wanted", "error"),
    [
        ("0.1.0/mcnet-plain.onnx", [624], 0.8677, 0.002),
        ("0.1.0/mcnet-plain.mnn", [624], 0.8677, 0.002),
        ("0.2.0/litecount.int8.onnx", [344, 262, 624, 155], 10.47, 0.2),
        ("0.3.0/litecount.int8.onnx", [344, 262, 624, 155], 8.63, 0.2),
        ("0.5.0/own-counter.int8.onnx", [], 10.09, 0.2),
    ],
)
def test_an_exported_file_gives_what_it_gave(name, frames, wanted, error):
    model = edgecount.load(STORED / name)
    assert answer(model) == pytest.approx(wanted, abs=error)
    assert [learnt.frames for learnt in model.card.training_sets] == frames


def test_a_users_counter_keeps_its_description():
    card = open_model_file(STORED / "0.5.0/own-counter.int8.onnx").card
    assert (card.input, card.has_map) == (WholeFrame(1024, 768, step=8), False)
    assert (card.int8_shift.frames, card.settings["colour"]) == (36, "bgr")


def test_an_int8_file_from_before_its_shift_was_kept_is_still_picked():
    assert is_trusted(open_model_file(STORED / "0.4.0/litecount.int8.onnx").card)


def test_a_file_that_finds_heads_finds_what_it_found():
    model = edgecount.load(STORED / "0.4.0/litecount.int8.onnx")
    result = model(FRAME)
    assert (result.count, len(result.heads)) == pytest.approx((8.76, 9), abs=1)
    assert any(head[:3] == pytest.approx((61.8, 178.7, 11.6), abs=1) for head in result.heads)
    assert len(model.card.training_sets) == 23


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("door, east, 12 frames", TrainingSet("door, east", 12)),
        ("UCF_CC_50 fold 2, 35 frames: dense: very", TrainingSet("UCF_CC_50", 35, "dense: very", fold=2)),
        ("40 crops and 6 scenes: rings", TrainingSet("rings", 6, role="crops", crops=40)),
    ],
)
def test_an_old_cards_sentences_become_training_sets(line, wanted):
    stored = msgspec.to_builtins(MODELS["mcnet"].card) | {"version": 3, "trained_on": [line]}
    card = parse_card(json.dumps(stored), Path("old"))
    assert card.training_sets == (wanted,)
    assert parse_card(msgspec.json.encode(card), Path("again")) == card


def test_a_card_holds_the_ids_of_a_large_set():
    card = msgspec.structs.replace(
        MODELS["mcnet"].card, training_sets=(TrainingSet("many", 10**5, frame_ids=bytes(4 * 10**5)),)
    )
    Path("large.onnx").write_bytes(seal(envelope(card).encode()))
    assert open_model_file(Path("large.onnx")).card == card


@pytest.mark.parametrize("exported", ["0.1.0/mcnet-plain.onnx", "0.2.0/litecount.int8.onnx"])
def test_a_checkpoint_exports_as_it_did(cli, exported):
    before = edgecount.load(STORED / exported)
    checkpoint = before.path.with_name(f"{before.card.name}.safetensors")
    assert load_model(checkpoint).card.same_model(before.card)
    assert cli("export", "--checkpoint", checkpoint, "--format", "onnx", "--out", "out").exit_code == 0
    assert answer(edgecount.load("out")) == pytest.approx(answer(before), rel=0.1)  # one is int8


def test_a_detector_and_its_checkpoint_find_what_they_found(cli):
    checkpoint = STORED / "0.3.0/hog-svm.safetensors"
    assert cli("export", "--checkpoint", checkpoint, "--format", "onnx", "--out", "out").exit_code == 0
    for model in STORED / "0.3.0/hog-svm.onnx", "out":
        assert answer(edgecount.load(model, threshold=-1)) == pytest.approx(7, abs=1)


def test_results_give_their_table(cli):
    shutil.copy(STORED / "0.1.0/results.json", ".")
    assert cli("bench", "--from", "results.json").exit_code == 0
    assert re.search(r"edgecount +\| onnxruntime +\| int8 .* 6\.48 ", Path("results.md").read_text())


def test_a_saved_tuning_still_holds():
    autotune_path().parent.mkdir(parents=True)
    shutil.copy(STORED / "0.1.0/auto.json", autotune_path())
    board = Cpu("aarch64", "Arm 4× A53 + 2× A72", frozenset())
    assert saved_tuning(board, "mcnet") == Tuning("mnn", "fp32", "big")


def test_a_site_file_opens(monkeypatch):
    for name in "CAMERA_PASSWORD", "MQTT_PASSWORD":
        monkeypatch.setenv(name, "secret")
    site = read_site(STORED / "0.2.0/site.toml")
    assert [zone.name for zone in site.cameras[0].zones] == ["Door A", "Door B"]
