"""The shipped MCNet's fixed targets, in the precision that `auto` picks. One that is missed says so."""

import runpy

import numpy as np
import pytest

import edgecount
from edgecount.data import open_data
from edgecount.evaluation import evaluate
from scenarios.flow import video_of
from support import ROOT

PREPARE = runpy.run_path(ROOT / "recipes/litecount/prepare.py")
missed = pytest.mark.xfail(strict=True, raises=AssertionError, reason="the shipped weights miss this target")


@missed
def test_beijing_brt(data):
    scores, _ = evaluate(edgecount.load("mcnet"), open_data(data / "beijing_brt").test)
    assert scores.fields()["accuracy"] >= 0.88


@missed
def test_the_mean_recall_on_a_camera_that_it_has_not_seen(data, tmp_path):
    for clip in "pets_s1l1", "pets_s2l1":
        frames = PREPARE["camera"](video_of(data, clip), data / f"cameras/{clip}.csv", f"test/{clip}", 2)
        PREPARE["write"](tmp_path / clip, frames)
    samples = [sample for folder in sorted(tmp_path.glob("pets_*")) for sample in open_data(folder).test]
    confusion = np.array(evaluate(edgecount.load("mcnet"), samples)[0].fields()["confusion"])
    assert np.mean(confusion.diagonal() / confusion.sum(axis=1)) >= 0.7
