import os
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st

import edgecount
from edgecount.checkpoint import default_model, load_model
from edgecount.models.ima import IMA
from edgecount.models.mcnet import OrderedLevels
from edgecount.registry import MODELS, SHIPPED
from edgecount_export import verify
from edgecount_runtime.engines import OUTPUT
from edgecount_runtime.loading import model_files
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import level_index
from edgecount_runtime.predictor import Predictor
from support import UNSEEN_FRAME_ERROR


@pytest.mark.parametrize(
    ("name", "parameters", "macs"), [("mcnet", 0.72e6, 0.153e9), ("mcnet-plain", 0.13e6, 0.125e9)]
)
def test_mcnet_is_within_a_tenth_of_the_papers_budget(name, parameters, macs):
    network, card = default_model(name)
    counted = []
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            assert layer.kernel_size in ((1, 1), (3, 3))
            layer.register_forward_hook(
                lambda conv, _, out: counted.append(out.numel() * conv.weight[0].numel())
            )
    network(torch.zeros(1, 3, 227, 227))
    assert card.macs == sum(counted) == pytest.approx(macs, rel=0.1)
    assert card.parameters == pytest.approx(parameters, rel=0.1)


def test_ima_fits_any_map_and_looks_three_cells_away():
    torch.manual_seed(0)
    features = torch.rand(1, 12, 9, 11, requires_grad=True)
    output = IMA(12).eval()(features)
    assert output.shape == features.shape
    output[0, :, 4, 5].sum().backward()
    assert features.grad[0, :, 4].abs().sum(dim=0).nonzero().ravel().tolist() == list(range(2, 9))


@given(st.integers(1, 60), st.integers(1, 60), st.integers(0, 150))
def test_the_likeliest_level_is_that_of_the_count(medium, gap, count):
    thresholds = medium, medium + gap
    assert OrderedLevels(thresholds)(torch.tensor([[float(count)]])).argmax() == level_index(
        count, thresholds
    )


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_files_are_exports_of_the_shipped_checkpoint(name):
    network, card = default_model(name)
    files = model_files(MODELS[name].folder)
    assert len(files) == (2 if card.task == "detection" else 4)
    width = 360 if card.task == "level" else 352  # whole steps
    frames = [card.input.fit(generated_frame(seed, width, 640)) for seed in range(100, 116)]
    outputs = verify.reference(network, card, frames)
    wanted = [each[OUTPUT] for each in outputs]
    for file in files:
        assert file.card.same_model(card)
        session = Predictor(file, threads=1).session
        error = np.abs(np.stack([session(frame)[OUTPUT] for frame in frames]) - wanted)
        if card.task == "detection":
            assert verify.compare(session, frames, outputs, verify.checks_for(card))[1] < 1e-4
        elif file.card.precision == "fp32":
            assert error.max() < UNSEEN_FRAME_ERROR[file.engine]
        elif card.task == "level":
            assert error.mean() < 0.03
        else:
            assert error.sum() < 0.25 * np.sum(wanted)
        assert os.fsencode(Path.home()) + b"/" not in file.path.read_bytes()


@pytest.mark.parametrize("name", [name for name in SHIPPED if MODELS[name].card.task != "detection"])
@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (128, 128, 128), (255, 0, 0), (0, 200, 255)])
def test_a_blank_frame_is_low(name, colour):
    assert edgecount.load(name)(np.full((480, 640, 3), colour, np.uint8)).level == "low"


@pytest.mark.parametrize(
    "save",
    [
        torch.save,
        safetensors.torch.save_file,
        lambda state, path: torch.save(
            {"state_dict": {f"module.{k}": v for k, v in state.items()}, "epoch": 3}, path
        ),
        lambda state, path: torch.save(state, path, _use_new_zipfile_serialization=False),
    ],
)
def test_a_plain_state_dict_loads(save):
    network = default_model("mcnet-plain").network
    save(network.state_dict(), "mine.pt")
    loaded, card = load_model(Path("mine.pt"), "mcnet-plain", (7, 13))
    torch.testing.assert_close(loaded.state_dict(), network.state_dict())
    assert (card.thresholds, card.scores, card.training_sets) == ((7, 13), (), ())


class Trap:
    def __reduce__(self):
        return Path("sprung").touch, ()


def test_bad_checkpoints_are_refused_without_running_their_code():
    whole = MODELS["mcnet-plain"].checkpoint.read_bytes()
    Path("cut.safetensors").write_bytes(whole[:-100])
    Path("flipped.safetensors").write_bytes(whole[:-100] + bytes([whole[-100] ^ 1]) + whole[-99:])
    Path("empty.pt").touch()
    torch.save({"weight": Trap()}, "trap.pt")
    torch.save({"weight": torch.ones(3)}, "other.pt")
    torch.save({"weight": torch.tensor(float("nan"))}, "nan.pt")
    for path, cause in [
        ("cut.safetensors", "damaged"),
        ("flipped.safetensors", "damaged"),
        ("empty.pt", "not a checkpoint"),
        ("trap.pt", "not a checkpoint"),
        ("other.pt", "does not fit mcnet-plain"),
        ("nan.pt", "not finite"),
        ("absent.pt", "no such file"),
        (MODELS["mcnet"].checkpoint, "of mcnet, not of mcnet-plain"),
    ]:
        with pytest.raises(edgecount.ModelError, match=cause):
            load_model(Path(path), "mcnet-plain")
    assert not Path("sprung").exists()
