"""Users' networks, as they really have them, give what their own code gives, or a line that says why not."""

import copy
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import timm
import torch
import torchvision
from torch import nn
from torch.nn import functional
from torchvision.transforms.functional import normalize, to_tensor

import edgecount
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.media.synthetic import generated_frame
from support import EDGECOUNT, records, run, without, write_dotted_frames, write_video

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning", "ignore:You are trying to export"
)

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
IMAGENET = {"colour": "rgb", "pixel_range": 1, "mean": MEAN, "std": STD}
COUNTER = IMAGENET | {"task": "density"}
LEVELS = IMAGENET | {"task": "level", "labels": ["high", "low", "medium"]}
AS_STORED = {"colour": "bgr", "pixel_range": 255, "mean": 0, "std": 1}
FRAME = generated_frame(11, 96, 64)
FREE = {"dynamic_axes": {"x": {0: "batch", 2: "height", 3: "width"}}}


class Wrapped(nn.Module):
    def __init__(self, network, forward):
        super().__init__()
        self.network, self._forward = network, forward

    def forward(self, picture):
        return self._forward(self.network, picture)


def counter(forward=lambda network, picture: network(picture), channels=3):
    """A map at stride 4, of some tens of people."""
    torch.manual_seed(0)
    layers = (
        nn.Conv2d(channels, 8, 3, 2, 1),
        nn.ReLU(),
        nn.Conv2d(8, 8, 3, 2, 1),
        nn.ReLU(),
        nn.Conv2d(8, 1, 1),
    )
    layers[-1].weight.data.abs_()
    layers[-1].bias.data.zero_()
    return Wrapped(nn.Sequential(*layers), forward).eval()


def classifier(name, **options):
    torch.manual_seed(0)
    if name in torchvision.models.list_models():
        network = torchvision.models.get_model(name, num_classes=3, **options)
    else:
        network = timm.create_model(name, num_classes=3, **options)
    torch.optim.swa_utils.update_bn([torch.cat([fed(generated_frame(n, 96, 64)) for n in range(8)])], network)
    return network.eval()


def fed(frame):
    return normalize(to_tensor(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)), MEAN, STD)[None]


def save(network, example=None, **options):
    example = fed(FRAME) if example is None else example
    options = {"dynamo": False, "input_names": ["x"], "verbose": False} | options
    torch.onnx.export(network, (example,), "net.onnx", **options)
    return Path("net.onnx")


def flags(description):
    listed = {key: ",".join(map(str, np.atleast_1d(value))) for key, value in description.items()}
    return [f"--{key.replace('_', '-')}={value}" for key, value in listed.items()]


def on_each_engine(frame=FRAME, precision="fp32"):
    return [edgecount.load("out", engine=engine, precision=precision, threads=1)(frame) for engine in ENGINES]


def assert_counts(wanted, frame=FRAME, rel=1e-4):
    assert [result.count for result in on_each_engine(frame)] == pytest.approx(
        [wanted.sum().item()] * 2, rel=rel
    )


def assert_scores(network):
    wanted = dict(zip(LEVELS["labels"], network(fed(FRAME)).softmax(1)[0].tolist(), strict=True))
    for result in on_each_engine():
        assert result.scores == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "settings", "batch", "options"),
    [
        ("test_resnet", {}, 4, {"opset_version": 9, "keep_initializers_as_inputs": True}),
        ("mobilenet_v2", {"width_mult": 0.25}, 1, {"opset_version": 11} | FREE),
        ("test_vit", {"img_size": (64, 96), "depth": 1}, 2, {"opset_version": 17}),
        ("test_efficientnet", {}, 1, {"dynamo": True, "opset_version": 21, "external_data": True}),
    ],
)
def test_a_classifiers_file_gives_its_scores(name, settings, batch, options):
    network = classifier(name, **settings)
    edgecount.export(
        save(network, fed(FRAME).repeat(batch, 1, 1, 1), **options), "out", **LEVELS, size=(96, 64)
    )
    assert_scores(network)


def test_a_module_gives_its_scores_and_is_left_as_it_was():
    network = classifier("squeezenet1_1").train()
    files = edgecount.export(network, "out", **LEVELS, size=(96, 64))
    assert ([file.name for file in files], network.training) == (["squeezenet.onnx", "squeezenet.mnn"], True)
    assert_scores(network.eval())


def test_a_classifier_keeps_its_scores_in_int8():
    network = classifier("test_resnet")
    for name, weights in network.named_parameters():
        if "bn" in name and name.endswith("weight"):  # timm starts with each block switched off
            weights.data.clamp_(min=0.3)
    frames = write_dotted_frames(Path("frames"), 8, (96, 64))
    edgecount.export(save(network), "out", **LEVELS, calibrate=frames)
    pictures = FRAME, cv2.imread("frames/8.png")
    scores = network(torch.cat([fed(frame) for frame in pictures])).softmax(1)
    assert (scores[0] - scores[1]).abs().max() > 0.2  # so that a constant answer fails
    for frame, row in zip(pictures, scores.tolist(), strict=True):
        wanted = dict(zip(LEVELS["labels"], row, strict=True))
        for result in on_each_engine(frame, "int8"):
            assert result.scores == pytest.approx(wanted, abs=0.05)


def test_probabilities_are_kept_and_classes_of_one_level_add_up():
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 4, 3), nn.AdaptiveMaxPool2d(1), nn.Softmax(1))
    edgecount.export(save(network), "out", **LEVELS | {"labels": ["low", "high", "low", "low"]})
    high = network(fed(FRAME))[0, 1].item()
    for result in on_each_engine():
        assert result.scores == pytest.approx({"low": 1 - high, "medium": 0, "high": high}, abs=1e-4)


def upsampled(network, picture):
    return functional.interpolate(network(picture), size=picture.shape[2:], mode="bilinear") / 16


@pytest.mark.parametrize(
    ("forward", "rule", "cells", "opset"),
    [
        (lambda net, x: net(x), "Tiles", (34, 50), 17),
        (lambda net, x: functional.interpolate(net(x), scale_factor=2.0)[:, 0], "Tiles", (68, 100), 9),
        (upsampled, "Tiles", (136, 200), 13),
        (lambda net, x: net(x)[0, 0, 1:-1, 1:-1], "WholeFrame", (32, 48), 17),
        (lambda net, x: net(x - x.mean((2, 3), keepdim=True)), "WholeFrame", (34, 50), 17),
        (lambda net, x: net(x).sum(), "WholeFrame", (1, 1), 17),
    ],
    ids=["stride 4", "stride 2", "stride 1", "no padding", "global context", "one count"],
)
def test_a_counter_of_any_size_counts_as_it_does_alone(forward, rule, cells, opset):
    network, frame = counter(forward), generated_frame(5, 200, 136)
    edgecount.export(save(network, opset_version=opset, **FREE), "out", **COUNTER, size="any")
    assert_counts(network(fed(frame)), frame)
    model = edgecount.load("out")
    assert (type(model.card.input).__name__, model(frame).density.shape) == (rule, cells)
    large = cv2.resize(frame, (1400, 704))
    assert model(large).count == pytest.approx(network(fed(large)).sum().item(), rel=1e-3)


def test_a_module_that_needs_whole_steps_gets_them():
    def skip(network, picture):
        fine = network(picture)
        return {
            "aux": fine.mean(),
            "map": 100 * (fine + functional.interpolate(functional.max_pool2d(fine, 8), scale_factor=8.0)),
        }

    network, frame = counter(skip), generated_frame(5, 160, 96)
    edgecount.export(network, "out", **COUNTER, size="any", output="map", count_scale=100)
    assert_counts(network(fed(frame))["map"] / 100, frame)
    assert edgecount.load("out")(generated_frame(5, 200, 130)).density.shape == (32, 48)


def keras_like(network, pixels):
    return network(pixels.float().permute(0, 3, 1, 2) / 255).permute(0, 2, 3, 1)


CAFFE_MEAN = np.float32([104, 117, 124])
GREY = cv2.cvtColor(FRAME.astype(np.float32), cv2.COLOR_BGR2GRAY)


@pytest.mark.parametrize(
    ("network", "pixels", "description"),
    [
        (counter(keras_like), FRAME[None], AS_STORED),
        (counter(), (FRAME - CAFFE_MEAN).transpose(2, 0, 1)[None], AS_STORED | {"mean": CAFFE_MEAN}),
        (counter(channels=1), GREY[None, None] / 255, {"colour": "grey", "mean": 0, "std": 1}),
        (counter(upsampled), fed(FRAME).numpy(), {}),
    ],
    ids=["NHWC uint8", "Caffe", "grey", "ImageNet"],
)
def test_each_way_to_feed_pixels(network, pixels, description):
    edgecount.export(save(network, torch.tensor(pixels)), "out", **COUNTER | description)
    assert_counts(network(torch.tensor(pixels)))


def test_an_fp16_file_counts_as_it_does_alone():
    half = copy.deepcopy(counter()).half()
    edgecount.export(save(half, fed(FRAME).half()), "out", **COUNTER)
    assert_counts(half(fed(FRAME).half()).float(), rel=2e-3)


def test_the_commands_run_a_users_counter_in_int8_and_export_needs_no_torch(cli, tmp_path):
    network = counter(lambda net, x: (x.mean(), upsampled(net, x)))
    save(network, output_names=["aux", "map"], **FREE)
    frames = write_dotted_frames(Path("frames"), 8, (96, 64))
    cv2.imwrite("example.png", FRAME)
    wanted = network(fed(FRAME))[1].sum().item()
    description = COUNTER | {"size": "any", "output": "map", "example": "example.png", "expected": wanted}
    command = "export", "--model", "net.onnx", *flags(description), "--calibrate", frames, "--out", "out"
    done = run(*EDGECOUNT, *command, env=without(tmp_path, "torch"))
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 5), done.stderr
    assert "warning" not in done.stderr
    assert [result.count for result in on_each_engine(precision="int8")] == pytest.approx(
        [wanted] * 2, rel=0.02
    )
    (record,) = records(
        cli("predict", "example.png", "--model", "out", "--format", "jsonl", "--draw", "drawn").stdout
    )
    assert (record["model"], record["count"]) == ("net", pytest.approx(wanted, rel=1e-3))
    scores = json.loads(cli("eval", "--model", "out", "--data", frames, "--format", "json").stdout)
    counts = [network(fed(cv2.imread(f"frames/{n}.png")))[1].sum().item() - 2 * n for n in range(1, 9)]
    assert scores["mae"] == pytest.approx(np.abs(counts).mean(), rel=1e-3)
    watched = run(*EDGECOUNT, "watch", write_video("clip.mp4", 3), "--model", "out", "--format", "jsonl")
    assert [record["count"] > 0 for record in records(watched.stdout)] == [True] * 3


def test_one_count_is_not_shared_out_among_regions(cli):
    edgecount.export(save(counter(lambda net, x: net(x).sum((2, 3)))), "out", **COUNTER, formats=["onnx"])
    model, half = edgecount.load("out"), [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]
    assert edgecount.Flow(model).update(FRAME, 0).zones["all"].count == pytest.approx(
        model(FRAME).count, abs=1e-3
    )
    for settings in {"zones": [edgecount.Zone("left", half)]}, {"ignore": [half]}:
        with pytest.raises(edgecount.InputError, match="where people are"):
            edgecount.Flow(model, **settings)
    scored = cli("eval", "--model", "out", "--data", write_dotted_frames(Path("frames"), 3), "--out", "plots")
    assert (scored.exit_code, "MAE" in scored.stdout, "GAME" in scored.stdout) == (0, True, False)


def test_no_int8_file_is_written_from_frames_that_show_nobody():
    network = counter(lambda net, x: net(x) / 1000)
    with pytest.raises(edgecount.ModelError, match=r"net\.int8\.onnx not written: the model finds nobody"):
        edgecount.export(
            save(network),
            "out",
            **COUNTER,
            formats=["onnx"],
            calibrate=write_dotted_frames(Path("frames"), 8),
        )
    assert [path.name for path in Path("out").iterdir()] == ["net.onnx"]


@pytest.mark.parametrize(
    ("forward", "description", "cause"),
    [
        (None, {"task": "density", "mean": 0}, "needs --colour, --pixel-range, --std,"),
        (None, COUNTER | {"mean": "nan"}, "--mean cannot be 'nan'"),
        (None, COUNTER | {"std": 0}, "--std cannot be '0'"),
        (None, COUNTER | {"mean": (0.5, 0.5)}, "each take one number"),
        (None, COUNTER | {"pixel_range": 255}, "belongs to --pixel-range 1"),
        (None, COUNTER | {"mean": 128}, "belongs to --pixel-range 255"),
        (None, COUNTER | {"colour": "grey", "mean": 0, "std": 1}, "does not fit --colour grey"),
        (None, COUNTER | {"size": "64x96"}, "only a width of 96 and a height of 64"),
        (None, COUNTER | {"size": "any"}, "only a width of 96 and a height of 64"),
        (None, COUNTER | {"name": "../up"}, "--name cannot be"),
        (None, COUNTER | {"expected": 3}, "goes together with --expected"),
        (None, IMAGENET | {"task": "level"}, "--labels must give the level of each"),
        (None, LEVELS, "gives 1×1×16×24, which is not a score for each of 3"),
        (lambda net, x: net(x).flatten(1)[:, :3], COUNTER, "gives 1×3 for a picture of 96×64"),
        (lambda net, x: net(x).reshape(1, 4, 96), COUNTER, "neither a count nor one density map"),
        (lambda net, x: net(x).flatten(1).argmax(1), COUNTER, "does not hold float32 numbers"),
        (
            lambda net, x: (net(x), x.mean()),
            COUNTER,
            "--output must name one of its outputs: y (1×1×16×24), ",
        ),
        (lambda net, x: (net(x) - 99).log(), COUNTER, "not finite"),
        (lambda net, x: net(x / 255), COUNTER, "scales its pixels by 0.0039 itself"),
        (lambda net, x: net((x - 0.45) / 0.225), COUNTER, "scales its pixels by 4.4 itself"),
    ],
)
def test_a_description_that_does_not_fit_is_wrong_usage(cli, forward, description, cause):
    save(counter(forward) if forward else counter(), output_names=["y"])
    result = cli("export", "--model", "net.onnx", *flags(description))
    assert (result.exit_code, Path("exported").exists()) == (2, False)
    assert result.stderr.splitlines()[-1].startswith("Error: net.onnx: ")
    assert cause in result.stderr


@pytest.mark.parametrize(
    "mistake",
    [{"colour": "bgr"}, {"mean": 0}, {"std": 0.5}, {"count_scale": 100}, AS_STORED, {"size": (64, 96)}],
)
def test_an_example_shows_a_wrong_description(mistake):
    cv2.imwrite("example.png", frame := FRAME // np.uint8([3, 1, 1]))
    network = counter(lambda net, x: net(x)[..., :8, :8])
    description = COUNTER | {
        "size": (96, 64),
        "example": "example.png",
        "expected": network(fed(frame)).sum(),
    }
    edgecount.export(save(network, **FREE), "out", **description, formats=["onnx"])
    with pytest.raises(edgecount.ModelError, match=r"for example\.png, not"):
        edgecount.export("net.onnx", "other", **description | mistake)


def test_a_description_without_an_example_is_said_to_be_unchecked(cli):
    result = cli("export", "--model", save(counter()), *flags(COUNTER | {"mean": ".5"}), "--format", "onnx")
    assert "add --example" in result.stderr
    assert edgecount.load("exported/net").card.settings["checked_on_example"] == "no"


def test_the_users_file_is_never_replaced(cli):
    before = save(counter()).read_bytes()
    result = cli("export", "--model", "net.onnx", *flags(COUNTER), "--format", "onnx", "--out", ".")
    assert (result.exit_code, Path("net.onnx").read_bytes()) == (1, before)
    assert "choose another --out" in result.stderr


def test_an_operator_that_mnn_lacks_is_named_and_the_other_file_stays():
    model = onnx.load(save(counter()))
    next(node for node in model.graph.node if node.op_type == "Relu").op_type = "Hardmax"
    onnx.save(model, "net.onnx")
    with pytest.raises(edgecount.ModelError, match=r"net\.mnn not written: MNN lacks the operator Hardmax"):
        edgecount.export("net.onnx", "out", **COUNTER)
    assert edgecount.load("out").engine == "onnxruntime"


def test_an_operator_that_onnx_lacks_is_named():
    with pytest.raises(edgecount.ModelError, match=r"Wrapped: .* lacks the operator \w+\.lgamma"):
        edgecount.export(counter(lambda net, x: (net(x) + 1).lgamma()), "out", **COUNTER, size=(96, 64))


def test_an_exported_file_is_not_exported_again(cli):
    shutil.copy(edgecount.load("mcnet", engine="onnxruntime", precision="fp32").path, "net.onnx")
    result = cli("export", "--model", "net.onnx", *flags(LEVELS))
    assert (result.exit_code, "is already an export" in result.stderr) == (1, True)
