"""Any ONNX file is converted and verified, or refused in a line that says why."""

import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

from edgecount import ModelError
from edgecount_export import mnn_format
from edgecount_export.foreign.as_is import convert
from edgecount_export.foreign.reading import read_onnx
from edgecount_runtime.engines import ENGINES

KERNEL = np.random.default_rng(0).normal(size=(8, 3, 4, 4)).astype(np.float32)
DETECTOR = """(float[N, 3, H, W] x, int64[N, 1] gain) => (float[] boxes, int64[] best, float[] total) {
    maps = Conv<strides = [4, 4]>(x, kernel)
    rows = Constant<value = int64[3] {0, 8, -1}>()
    flat = Reshape(maps, rows)
    factor = Cast<to = 1>(gain)
    boxes = Mul(flat, factor)
    best = ArgMax<axis = 1>(flat)
    total = ReduceSum<keepdims = 0>(flat)
}"""


def build(text=DETECTOR):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 17, "mine": 1]> net {text}')
    model.graph.initializer.append(numpy_helper.from_array(KERNEL, "kernel"))
    return model


def save(model, **options):
    Path("in").mkdir(exist_ok=True)
    onnx.save(model, "in/net.onnx", **options)
    return Path("in/net.onnx")


def test_both_engines_give_every_output_of_the_original():
    path = save(build(), save_as_external_data=True, location="net.data", size_threshold=0)
    converted = convert(path, Path("out"), (32, 20))
    wanted = onnxruntime.InferenceSession(path).run(None, converted.inputs)
    shutil.rmtree("in")
    assert (list(converted.files), converted.failures) == (list(ENGINES), {})
    assert (converted.parameters, converted.macs) == (KERNEL.size, KERNEL.size * 8 * 5)
    for engine, file in converted.files.items():
        got = ENGINES[engine].plain(file, 1)(converted.inputs)
        for name, values in zip(["boxes", "best", "total"], wanted, strict=True):
            np.testing.assert_allclose(got[name].ravel(), values.ravel(), rtol=1e-3, atol=1e-4)


def test_an_operator_that_mnn_lacks_is_named_and_costs_only_mnn():
    converted = convert(save(build("(float[1, 3, 8, 8] x) => (float[] y) { y = Hardmax(x) }")), Path("out"))
    assert converted.failures == {"mnn": "MNN lacks the operator Hardmax"}
    assert [path.name for path in Path("out").iterdir()] == ["converted.onnx"]


@pytest.mark.parametrize(
    ("run", "reason"),
    [
        ("import os; os.abort()", "MNN crashed (Aborted)"),
        (mnn_format._RUN.replace("*outputs.values()", "*(2 * v for v in outputs.values())"), "differs from"),
    ],
    ids=["crash", "other values"],
)
def test_a_file_that_mnn_runs_wrongly_is_not_written(monkeypatch, run, reason):
    monkeypatch.setattr(mnn_format, "_RUN", run)
    converted = convert(save(build()), Path("out"), (8, 8))
    assert reason in converted.failures["mnn"]
    assert not Path("out/converted.mnn").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("(float[1, 3, 8, 8] x) => (float[] y) { y = mine.Warp(x) }", "lacks the operator mine:Warp"),
        ("(float[1, 3, 8, 8] x) => (float[] y) { y = Warp(x) }", "lacks the operator Warp"),
        ("(float[1, T] x) => (float[] y) { y = Relu(x) }", "x, of 1×any, has a free length"),
        ("(float[1, 3, 99999, 99999] x) => (float[] y) { y = Relu(x) }", "is too large"),
    ],
)
def test_a_graph_that_cannot_run_is_refused(text, cause):
    with pytest.raises(ModelError, match=f"net.onnx: .*{cause}"):
        convert(save(build(text)), Path("out"))


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04archive/data.pkl", build().SerializeToString()[:900]])
def test_another_kind_of_file_is_refused(content):
    Path("net.onnx").write_bytes(content)
    with pytest.raises(ModelError, match="is not an ONNX file"):
        read_onnx(Path("net.onnx"))


@pytest.mark.parametrize("holder", ["dense", "sparse"])
@pytest.mark.parametrize("place", ["../outside.bin", "{}/outside.bin", "link.bin", "up/outside.bin", "gone"])
def test_weights_outside_the_folder_are_not_read(tmp_path, holder, place):
    model = build()
    tensor = model.graph.initializer[0]
    Path("outside.bin").write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, place.format(tmp_path))
    tensor.ClearField("raw_data")
    if holder == "sparse":  # which `onnx.load` passes over, and an engine would then open
        model.graph.sparse_initializer.add().values.CopyFrom(model.graph.initializer.pop())
    path = save(model)
    Path("in/link.bin").symlink_to("../outside.bin")
    Path("in/up").symlink_to("..")
    with pytest.raises(ModelError, match="plain file in its folder"):
        read_onnx(path)
