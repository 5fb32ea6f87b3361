"""A model that was loaded before a fork, one that is loaded after it, and one that is sent by pickle."""

import multiprocessing
import pickle
import shutil
import sys

import pytest

import edgecount
from edgecount.registry import MODELS
from edgecount_runtime.engines import ENGINES
from support import DEADLINE, run

PROGRAM = """
import faulthandler, multiprocessing, os, sys
import edgecount
from edgecount_runtime.media.synthetic import generated_frame

def check(model):
    faulthandler.dump_traceback_later(120, exit=True)
    assert abs(model(frame).scores["low"] - wanted) < 1e-4
    faulthandler.cancel_dump_traceback_later()

def inherited():
    check(model)

def loaded_anew():
    check(edgecount.load("mcnet-plain", **options))

def in_a_grandchild():
    inherited()
    in_child(inherited)

def in_child(work):
    (child := multiprocessing.get_context("fork").Process(target=work)).start()
    child.join()
    assert child.exitcode == 0, work

options = {"engine": sys.argv[1], "precision": "fp32", "threads": 2}
model, frame = edgecount.load(sys.argv[2], **options), generated_frame(0, 1280, 720)
wanted = model(frame).scores["low"]
os.remove(sys.argv[2])
for work in inherited, loaded_anew, in_a_grandchild:
    in_child(work)
# Unlike those of multiprocessing, this child frees its objects as it ends.
if not os.fork():
    faulthandler.dump_traceback_later(120, exit=True)
    del model
    sys.exit(0)
assert os.wait()[1] == 0
inherited()
"""


@pytest.mark.parametrize("engine", ENGINES)
def test_children_get_the_parents_answer(engine):
    file = shutil.copy(MODELS["mcnet-plain"].folder / f"mcnet-plain.{ENGINES[engine].format}", ".")
    done = run(sys.executable, "-c", PROGRAM, engine, file)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("method", "engine"), [("fork", "mnn"), ("spawn", "onnxruntime")])
def test_a_pool_maps_a_model_over_pictures(photo, frame, method, engine):
    model, pictures = edgecount.load("mcnet-plain", engine=engine, threads=1), [photo, frame[:99]]
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map_async(model, pictures).get(DEADLINE) == list(map(model, pictures))


def test_a_pickled_detector_keeps_its_options(frame):
    detector = edgecount.load("hog-svm", threshold=-5, min_size=60, threads=1)
    assert pickle.loads(pickle.dumps(detector))(frame).boxes == detector(frame).boxes != []


def test_a_pickled_model_does_not_take_another_file_for_its_own(frame):
    pickled = pickle.dumps(edgecount.load(shutil.copy(MODELS["mcnet"].folder / "mcnet.onnx", "a.onnx")))
    shutil.copy(MODELS["mcnet-plain"].folder / "mcnet-plain.onnx", "a.onnx")
    model = pickle.loads(pickled)
    with pytest.raises(edgecount.ModelError, match="was replaced"):
        model(frame)
