import csv
import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch

from edgecount.checkpoint import default_model, read_weights
from edgecount.data import open_data
from edgecount.registry import MODELS
from edgecount.training import run as training_run
from edgecount.training import trainer
from edgecount.training.learner import TrainingSetup
from edgecount.training.learners.level import LevelLearner
from edgecount.training.schedule import Schedule
from edgecount_export import exporter
from edgecount_runtime.model.card import TrainingSet
from support import EDGECOUNT, run, write_level_folders

TRAIN = ["train", "--model", "mcnet-plain", "--epochs", "2", "--batch-size", "8", "--thresholds", "7,13"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return write_level_folders(tmp_path_factory.mktemp("data") / "door", each=6)


@pytest.fixture(scope="module")
def finished(tmp_path_factory, folders):
    out = tmp_path_factory.mktemp("run")
    done = run(*EDGECOUNT, *TRAIN, "--data", folders, "--out", out)
    assert done.stdout == f"{out / 'mcnet-plain.safetensors'}\n", done.stderr
    return out


def history(out):
    with (Path(out) / "metrics.csv").open() as file:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(file)]


def test_a_run_learns_and_goes_on_to_export_and_eval(cli, finished, folders):
    first, last = history(finished)
    assert last["train_loss"] < first["train_loss"] / 2
    assert (finished / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert (
        cli("export", "--checkpoint", finished / "mcnet-plain.safetensors", "--format", "onnx").exit_code == 0
    )
    renamed = shutil.copytree(folders, "renamed")
    result = cli(
        "eval", "--model", finished / "exported", "--data", renamed, "--format", "json", "--out", "report"
    )
    scores = json.loads(result.stdout)
    assert "read renamed: 18 frames, 6 low, 6 medium, 6 high" in result.stderr
    assert Path("report/labels.jpg").exists()
    assert (scores["split"], scores["frames"], scores["thresholds"]) == ("validation", 3, [7, 13])
    (on_card,) = read_weights(finished / "mcnet-plain.safetensors")[1].scores
    assert scores["accuracy"] == pytest.approx(on_card.value, abs=1e-4)


def test_eval_refuses_a_changed_folder_that_an_old_card_knows_only_by_name(cli):
    write_level_folders(Path("door"))
    card = msgspec.structs.replace(default_model("mcnet-plain").card, training_sets=(TrainingSet("door", 5),))
    list(exporter.export(default_model("mcnet-plain").network, card, Path("out"), ["onnx"]))
    refused = cli("eval", "--model", "out", "--data", "door")
    assert (refused.exit_code, refused.stdout, "may flatter" in refused.stderr) == (1, "", True)
    assert cli("eval", "--model", "out", "--data", "door", "--split", "all").exit_code == 0
    assert cli("eval", "--model", "mcnet-plain", "--data", "door").exit_code == 0


def test_a_recipe_chooses_what_trains_and_what_validates(folders, monkeypatch):
    monkeypatch.setattr(trainer, "MIN_EPOCH_EXAMPLES", 2)
    frames = open_data(folders).train
    door = replace(open_data(folders), train=frames[:4], holds_out=False)
    taught = replace(door, name="taught", weight=2, role="maps", labelled_by="model: teacher")
    held = replace(door, name="held", train=[], validation=frames[4:6], role="validation")
    path = training_run.train(
        MODELS["mcnet-plain"], [taught, held], Schedule(1, 4, 0.01, 0, 0, 0), Path("out")
    )
    card = read_weights(path)[1]
    (learnt,) = card.training_sets
    assert str(learnt) == "taught, 4 frames, as maps, weight 2, labelled by model: teacher"
    assert learnt.ids == {sample.frame_id for sample in frames[:4]}
    assert [(score.data, score.frames) for score in card.scores] == [("held", 2)]
    assert Path("out/labels.jpg").exists()


def test_a_killed_run_resumes_to_the_same_weights(finished, folders):
    command = [*EDGECOUNT, *TRAIN, "--data", str(folders), "--out", "again"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("epoch 1/2") for line in process.stderr)
        process.kill()
    assert "resuming after epoch 1" in run(*command).stderr
    name = "mcnet-plain.safetensors"
    torch.testing.assert_close(
        read_weights(Path("again", name))[0], read_weights(finished / name)[0], rtol=0, atol=0
    )


def test_another_run_is_not_overwritten(cli, finished, folders):
    before = (finished / "mcnet-plain.safetensors").read_bytes()
    result = cli(*TRAIN, "--data", folders, "--out", finished, "--seed", "1")
    assert (result.exit_code, (finished / "mcnet-plain.safetensors").read_bytes()) == (1, before)
    assert "holds a run with other seed" in result.stderr


def test_a_bad_image_stops_the_run_before_it_starts(cli, tmp_path):
    (write_level_folders(tmp_path / "door") / "high/9.jpg").write_text("no picture")
    result = cli(*TRAIN, "--data", "door")
    assert (result.exit_code, "epoch" in result.stderr) == (1, False)
    assert "error: door/high/9.jpg: " in result.stderr


def test_two_processes_train_one_model_under_torchrun(folders):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", port, "-m", "edgecount"]
    env = os.environ | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": "lo"}
    done = run(*torchrun, *TRAIN, "--data", folders, "--init", "mcnet-plain", env=env)
    assert (done.returncode, done.stdout) == (0, "runs/mcnet-plain/mcnet-plain.safetensors\n"), done.stderr
    assert "on 2 × cpu" in done.stderr
    first, last = history("runs/mcnet-plain")
    assert last["train_loss"] < first["train_loss"]
    assert [learnt.name for learnt in read_weights(Path(done.stdout.strip()))[1].training_sets] == [
        "Beijing BRT",
        "door",
    ]


@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("name", ["mcnet", "squeezenet"])
def test_points_and_levels_in_one_batch_reach_every_weight(data, folders, name, bf16):
    torch.manual_seed(0)
    entry = MODELS[name]
    samples = open_data(data / "samples/mall").train[0], open_data(folders).train[0]
    learner = LevelLearner(entry.build(entry.card), TrainingSetup(entry.card, samples, from_scratch=True))
    examples = [learner.example(number, np.random.default_rng(0), 1) for number in range(2)]
    with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
        loss = learner(torch.utils.data.default_collate(examples))["loss"]
    loss.sum().backward()
    assert loss.isfinite().all()
    assert all(weight.grad.abs().sum() > 0 for weight in learner.parameters() if weight.ndim > 1)
