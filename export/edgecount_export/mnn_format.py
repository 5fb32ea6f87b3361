"""Writing .mnn files, in fp32 and int8."""

import json
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from edgecount_export import mnn_int8, onnx_graph
from edgecount_export.errors import ConversionError
from edgecount_export.rounding import with_rounded_kernels
from edgecount_runtime.engines import Tensors
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card
from edgecount_runtime.model.file import envelope

TIME_LIMIT_SECONDS = 3600

# MNN's own commands and `MNN.tools` install a logging package and upload the machine's id. Its
# native module does the same work without that, but can abort, so it gets a process of its own.
# Its arguments come on standard input, since a card can be too long for a command line.
_CONVERT = "import json, sys, _tools; _tools.mnnconvert(json.load(sys.stdin))"
_TRY = """
import json, pathlib, sys, numpy
from edgecount_runtime.engines import ENGINES
ENGINES["mnn"].session(*json.load(sys.stdin), 1, False)(numpy.load("frame.npy"))
pathlib.Path("tried").touch()
"""
_RUN = """
import json, sys, numpy
from edgecount_runtime.engines import ENGINES
file, *names = json.load(sys.stdin)
outputs = ENGINES["mnn"].plain(file, 1)(dict(zip(names, numpy.load("inputs.npz").values())))
numpy.savez("outputs.npz", list(outputs), *outputs.values())
"""


def write(tuned: onnx.ModelProto, card: Card, calibration: Sequence[Frame] | None, path: Path) -> None:
    # An input in MNN's packed layout is filled from pixels in one step instead of two.
    options = ["--bizCode", envelope(card), "--keepInputFormat=0"]
    model = onnx_graph.for_any_size(tuned, card)
    if calibration:
        model = with_rounded_kernels(model, mnn_int8.WEIGHT_STEPS)
        scales = mnn_int8.compression_params(model, calibration)
        path.with_name("int8.json").write_text(json.dumps(scales))
        options += ["--compressionParamsFile", "int8.json"]
    if card.input.any_size:
        _plan_size(model)
        _spread_grey(model.graph)
    convert(model, options, path)


def write_stock(plain: onnx.ModelProto, card: Card, path: Path) -> None:
    convert(plain, ["--bizCode", "stock"], path)


def _plan_size(model: onnx.ModelProto) -> None:
    """MNN picks its Winograd tiles for the size in the file, and keeps them for any other.

    For 64×64 it mostly picks 4×4 ones, which are far more exact than its 6×6 and, unlike the
    `careful` 2×2, about as fast.
    """
    for side in model.graph.input[0].type.tensor_type.shape.dim[2:]:
        side.dim_value = 64


def _spread_grey(body: onnx.GraphProto) -> None:
    """On ARM, MNN convolves one channel in twice the instructions of copying it and going depthwise."""
    kernel = onnx_graph.first_kernel(body)
    if not kernel or kernel.dims[1] != 1:
        return
    (first,) = (node for node in body.node if kernel.name in node.input)
    first.input[0] = "spread"
    next(item for item in first.attribute if item.name == "group").i = outputs = kernel.dims[0]
    body.initializer.append(numpy_helper.from_array(np.ones((outputs, 1, 1, 1), np.float32), "copies"))
    body.node.insert(
        0, helper.make_node("Conv", [onnx_graph.INPUT, "copies"], ["spread"], kernel_shape=[1, 1])
    )


def convert(model: onnx.ModelProto, options: list[str], path: Path) -> None:
    """`path` must be in a scratch folder, where the converter leaves files of its own."""
    onnx.save(model, path.with_name("source.onnx"))
    arguments = ["convert", "-f", "ONNX", "--modelFile", "source.onnx", "--MNNModel", path.name, *options]
    _in_child("MNN's converter", _CONVERT, arguments, path)


def try_apart(path: Path, frame: Frame) -> None:
    np.save(path.with_name("frame.npy"), frame)
    _in_child("MNN", _TRY, [path.name], path.with_name("tried"))


def run_apart(path: Path, inputs: Tensors) -> Tensors:
    """Run a file from a scratch folder once. On a graph that it was not made for, MNN can crash."""
    np.savez(path.with_name("inputs.npz"), *inputs.values())
    results = path.with_name("outputs.npz")
    _in_child("MNN", _RUN, [path.name, *inputs], results)
    with np.load(results) as saved:
        names, *outputs = saved.values()
    return dict(zip(names.tolist(), outputs, strict=True))


def _in_child(title: str, code: str, arguments: list[str], result: Path) -> None:
    try:
        done = subprocess.run(
            [sys.executable, "-c", code],
            cwd=result.parent,
            input=json.dumps(arguments),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise ConversionError(f"{title} did not finish in {TIME_LIMIT_SECONDS} s") from error
    # It reports most errors by printing them and writing nothing.
    if done.returncode or not result.exists():
        if lacking := re.search(r"Op Not Support: (.*)", done.stdout):
            names = re.findall(r"::(\w+)", lacking[1])
            raise ConversionError(f"MNN lacks the operator {', '.join(names)}")
        how = f"crashed ({signal.strsignal(-done.returncode)})" if done.returncode < 0 else "failed"
        last_line = done.stdout.strip().splitlines()[-1:]
        raise ConversionError(": ".join([f"{title} {how}", *last_line]))
