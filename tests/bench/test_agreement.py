"""The emulated comparison, with this machine's Python in the place of the image's."""

import os
import sys

import numpy as np
import pytest

from edgecount.benchmarking.variants import exported_variants
from edgecount.registry import MODELS
from edgecount_bench.pictures import Pictures
from edgecount_bench.runners import agreement, emulated
from edgecount_bench.runners.tap import INPUT
from edgecount_bench.runners.tensors import read_tensors, write_tensors
from edgecount_bench.runners.worker import Job
from edgecount_bench.schema import Case
from edgecount_runtime.engines import OUTPUT

# An engine that sees the blue a little too dark.
FAULTY = """
import runpy
from edgecount_runtime.engines.mnn import MnnSession
call = MnnSession.__call__
MnnSession.__call__ = lambda self, pixels: call(self, pixels * ({}, 1, 1)[: pixels.shape[2]])
runpy.run_module("edgecount_bench.runners.worker", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("model", "gain"), [("mcnet", 1), ("mcnet", 0.99), ("litecount", 0.99), ("hog-svm", 1)]
)
def test_an_engine_that_is_a_little_wrong_fails(tmp_path, model, gain):
    card, (variant,), _ = exported_variants(
        str(MODELS[model].folder / f"{model}.mnn"), "resolutions", tmp_path
    )
    (clip,) = Pictures(1).write("resolutions", tmp_path, (96, 64))
    guest = [sys.executable, "-c", FAULTY.format(gain)]
    row = emulated._count(Job(Case(variant, clip, "one"), card, [0], True), tmp_path, guest, os.environ)
    assert row.marks == ([] if gain == 1 else ["disagrees with the host"])
    assert (row.network_difference > emulated.NETWORK_AGREEMENT["fp32"]) == (gain != 1)
    if card.task == "level":
        (call,) = read_tensors(tmp_path / "calls.npz")
        assert call[OUTPUT].max() < 0.8


@pytest.mark.parametrize("theirs", [[1, np.nan], [1, np.inf], [1], [0, 0]])
def test_what_is_no_answer_never_agrees(theirs):
    calls = [{INPUT: np.zeros(1), "y": np.array(theirs, float)}]
    assert agreement.replay(calls, lambda _: {"y": np.array([1.0, 2.0])}, None) == 1


def test_a_detectors_windows_are_compared_in_any_order():
    windows = np.array([[0, 3, 2, 4], [3, 0, 1, 1], [6, 6, 0, -1]], float)

    def difference(theirs):
        calls = [{INPUT: np.zeros(1), OUTPUT: theirs}]
        return agreement.replay(calls, lambda _: {OUTPUT: windows}, MODELS["hog-svm"].card)

    assert difference(windows[::-1]) == 0
    assert difference(windows + (0, 0, 0, 1)) == 0.25  # noqa: RUF005 - an array
    assert difference(windows + (1, 0, 0, 0)) == 1  # noqa: RUF005


def test_tensors_keep_any_name(tmp_path):
    groups = [{"file": np.arange(3), "a/b ü": np.ones((1, 2), np.float16)}, {"": np.array(True)}]
    write_tensors(tmp_path / "t.npz", groups)
    np.testing.assert_equal(read_tensors(tmp_path / "t.npz"), groups)
