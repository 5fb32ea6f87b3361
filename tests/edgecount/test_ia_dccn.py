from pathlib import Path

import msgspec
import numpy as np
import pytest
import timm
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

import edgecount
from edgecount import registry
from edgecount.checkpoint import default_model, read_weights, with_costs
from edgecount.data import open_data
from edgecount.registry import MODELS
from edgecount.training import trainer
from edgecount.training.learner import TrainingSetup
from edgecount.training.learners import ia_dccn
from edgecount.training.learners.ia_dccn import IaDccnLearner, hard_samples
from edgecount.training.winograd import WideConvolutions
from edgecount_export.graph import network_input
from edgecount_runtime.engines import OUTPUT
from edgecount_runtime.media.images import read_image
from support import write_dotted_frames

ENTRY = MODELS["ia-dccn"]


def build(**settings):
    torch.manual_seed(0)
    card = msgspec.structs.replace(ENTRY.card, settings=ENTRY.card.settings | settings)
    return ENTRY.build(card), card


@pytest.fixture
def small_patches(monkeypatch):
    monkeypatch.setattr(ia_dccn, "PATCH", 32)
    monkeypatch.setattr(trainer, "MIN_EPOCH_EXAMPLES", 1)


def test_the_network_has_vgg_16s_cost_and_a_map_of_a_quarter_the_size():
    network, card = build()
    vga = msgspec.structs.replace(card, input=msgspec.structs.replace(card.input, width=640, height=480))
    assert with_costs(vga, network.eval()).macs == pytest.approx(96e9, rel=0.01)
    assert sum(weight.numel() for weight in network.blocks.parameters()) == 14_714_688
    assert network(torch.rand(1, 3, 48, 80)).shape == (1, 1, 12, 20)


def test_the_backbone_computes_what_timms_vgg_does_on_normalised_pixels():
    vgg = timm.models.vgg.VGG(timm.models.vgg.cfgs["vgg16"], mlp_ratio=0.1).eval()
    network, _ = build()
    network.load_backbone(vgg)
    # With a black frame around the picture, neither network's padding is in sight of the centre.
    images = functional.pad(torch.rand(1, 3, 32, 32), [8] * 4)
    mean, std = (
        torch.tensor(part)[:, None, None]
        for part in (timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
    )
    ours, theirs = network.blocks[:2](images), vgg.features[:9]((images - mean) / std)
    torch.testing.assert_close(ours[..., 4:-4, 4:-4], theirs[..., 4:-4, 4:-4], atol=1e-4, rtol=1e-4)
    assert torch.equal(network.blocks[4][5].weight, vgg.features[28].weight)


@pytest.mark.parametrize(("ablation", "attends"), [("s", False), ("iab", True), ("iab+hsm", True)])
def test_inverse_attention_takes_the_background_from_the_features(ablation, attends):
    network, _ = build(ablation=ablation)
    images = torch.rand(1, 3, 32, 32)
    features = network.reduce(network.blocks(images))
    inverse = network.background(features).sigmoid()
    wanted = network.density(features - attends * features * inverse)
    assert wanted.max() > 0
    torch.testing.assert_close(network(images), wanted, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("ablation", ["base", "s", "iab"])
def test_each_row_of_the_ablation_trains_all_its_weights(ablation, small_patches, tmp_path):
    network, card = build(ablation=ablation)
    learner = IaDccnLearner(
        network, TrainingSetup(card, open_data(write_dotted_frames(tmp_path, 2)).train, True)
    )
    examples = [learner.example(number, np.random.default_rng(number), 1) for number in range(4)]
    frames, wanted = torch.utils.data.default_collate(examples)
    loss = learner([frames, wanted])["loss"]
    loss.sum().backward()
    assert all(weight.grad.abs().sum() > 0 for weight in learner.parameters())
    density, background = network.maps(network_input(frames))
    by_hand = (density - wanted).square().sum(dim=(1, 2, 3)).sqrt()
    assert (background is None) == (ablation == "base")
    if background is not None:
        right = torch.where(wanted < ia_dccn.FOREGROUND, background, -background).sigmoid()
        by_hand -= 0.1 * right.log().mean(dim=(1, 2, 3))
    torch.testing.assert_close(loss, by_hand, rtol=1e-3, atol=1e-5)


def test_hard_samples_are_those_above_the_mode():
    errors = np.float32([0, 1.1, 3.1, 3.2, 3.2, 3.3, 4.5, 9, 100])
    assert errors[hard_samples(errors)].tolist() == [4.5, 9, 100]
    assert hard_samples(np.zeros(5, np.float32)).all()


def test_a_run_mines_and_records_its_settings(cli, small_patches, tmp_path):
    options = ["--set", "backbone=random", "--set", "mine-every=1", "--set", "frozen_blocks=5"]
    result = cli(
        "train",
        "--model",
        "ia-dccn",
        "--data",
        write_dotted_frames(tmp_path / "d", 2),
        "--epochs",
        2,
        *options,
    )
    assert result.exit_code == 0, result.stderr
    assert result.stderr.count("of 9 patches are hard") == 1
    state, card = read_weights(Path("runs/ia-dccn/ia-dccn.safetensors"))
    assert (card.settings["mine_every"], [score.metric for score in card.scores]) == (1, ["mae", "rmse"])
    assert torch.equal(state["blocks.4.5.weight"], build()[0].blocks[4][5].weight.half())


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ("colour=red", 2, "its settings: ablation=iab+hsm"),
        ("ablation=all", 1, "'all' - at `$.ablation`"),
        ("mine_every=soon", 1, "at `$.mine_every`"),
        ("backbone=absent.pth", 1, "cannot load absent.pth: no such file"),
    ],
)
def test_a_wrong_setting_is_named(cli, tmp_path, change, status, message):
    result = cli("train", "--model", "ia-dccn", "--data", write_dotted_frames(tmp_path, 2), "--set", change)
    assert (result.exit_code, message in result.stderr) == (status, True), result.stderr


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 99))
def test_winograd_gives_pytorchs_values_and_gradients(height, width, seed):
    torch.manual_seed(seed)
    conv, maps = torch.nn.Conv2d(128, 5, 3, padding=1), torch.randn(2, 128, height, width, requires_grad=True)
    with WideConvolutions():
        fast = conv(maps)
    assert "Convolution" not in fast.grad_fn.name()
    plain, pull = conv(maps), torch.randn_like(fast)
    got, wanted = (
        [out, *torch.autograd.grad(out, [maps, *conv.parameters()], pull)] for out in (fast, plain)
    )
    torch.testing.assert_close(got, wanted, atol=3e-4, rtol=1e-3)


def test_the_checkpoint_is_found_from_a_checkout_only(cli, monkeypatch, tmp_path):
    checkpoint = ENTRY.checkpoint
    assert checkpoint.stat().st_size <= 32e6
    with pytest.raises(edgecount.ModelError, match="run `edgecount export --model ia-dccn`"):
        edgecount.load("ia-dccn")
    monkeypatch.setattr(registry, "CHECKOUT", tmp_path / "site-packages")
    result = cli("export", "--model", "ia-dccn")
    assert result.exit_code == 1
    assert "checkpoints/ia-dccn.safetensors" in result.stderr
    assert "edgecount train --model ia-dccn" in result.stderr
    Path("checkpoints").symlink_to(checkpoint.parent)
    assert ENTRY.checkpoint.samefile(checkpoint)


@torch.no_grad()
def test_tiles_change_a_real_count_by_under_a_hundredth(data):
    network, card = default_model("ia-dccn")
    sample = open_data(data / "samples/shanghaitech/part_A").test[1]
    frame = read_image(sample.path).frame[200:424, 300:620]

    def run(pixels):
        with WideConvolutions():
            return {OUTPUT: network(network_input(torch.tensor(pixels[None]))).numpy()}

    small = msgspec.structs.replace(card.input, width=64, height=64, tile=224)
    whole, tiled = card.input.feed(run, frame)[OUTPUT].sum(), small.feed(run, frame)[OUTPUT].sum()
    assert whole > 50
    assert tiled != whole
    assert tiled == pytest.approx(whole, rel=0.01)
