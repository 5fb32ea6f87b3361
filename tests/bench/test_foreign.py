from pathlib import Path

import onnx
import pytest

from edgecount_bench.schema import read_results
from support import ROOT

QUICK = ["--seconds", "0.05", "--out", "out"]


def write_graph(name, operator):
    text = f"""<ir_version: 8, opset_import: ["" : 17]>
    graph (float[N, 3, H, W] picture, float[1] gain) => (float[N, 3, H, W] y, float[N, 3, 1, 1] mean) {{
        scaled = Mul(picture, gain)
        y = {operator}(scaled)
        mean = GlobalAveragePool(scaled)
    }}"""
    onnx.save(onnx.parser.parse_model(text), name)
    return name


def test_any_onnx_file_is_timed_on_both_engines_beside_our_own(cli):
    ours = ROOT / "edgecount/weights/mcnet-plain/mcnet-plain.onnx"
    models = "--model", write_graph("mein Netz ü.onnx", "Relu"), "--model", ours
    result = cli("bench", *models, "--table", "networks", "--size", "48x32", *QUICK)
    assert result.exit_code == 0, result.stderr
    rows = read_results(Path("out/results.json")).rows
    assert all(row.cost for row in rows)
    assert [(row.case.variant.model, row.case.variant.engine, row.case.clip.shapes) for row in rows] == [
        ("mcnet-plain", "onnxruntime", ""),
        ("mein Netz ü.onnx", "onnxruntime", "1×3×32×48 and 1"),
        ("mein Netz ü.onnx", "mnn", "1×3×32×48 and 1"),
    ]
    assert cli("bench", "--from", "out/results.json").stdout == result.stdout


def test_an_operator_that_an_engine_lacks_is_named(cli):
    result = cli("bench", "--model", write_graph("odd.onnx", "Hardmax"), "--size", "8x8", *QUICK)
    assert "odd.onnx is not timed on mnn: MNN lacks the operator Hardmax" in result.stdout
    assert [row.case.variant.engine for row in read_results(Path("out/results.json")).rows] == ["onnxruntime"]


@pytest.mark.parametrize("length", [0, 1000])
def test_a_file_that_is_cut_short_is_one_line(cli, length):
    Path("cut.onnx").write_bytes((ROOT / "edgecount/weights/mcnet/mcnet.onnx").read_bytes()[:length])
    result = cli("bench", "--model", "cut.onnx", *QUICK)
    assert (result.exit_code, "cut.onnx: " in result.stderr.splitlines()[-1]) == (1, True)
