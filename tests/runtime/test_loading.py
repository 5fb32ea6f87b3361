import os
import shutil
import sys
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgecount
from edgecount import ModelError
from edgecount.registry import MODELS
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.model.autotune import Tuning, autotune_path, save_tuning
from edgecount_runtime.model.card import CARD_VERSION
from edgecount_runtime.model.file import envelope, open_model_file, seal
from support import EDGECOUNT, records, run, without

SHIPPED = MODELS["mcnet"].folder


def chosen(**options):
    model = edgecount.load("mcnet", **options)
    return model.engine, model.card.precision


@pytest.mark.parametrize("name", ["mcnet.int8.onnx", "mcnet.int8.mnn"])
def test_one_copied_file_is_a_deployment(name, frame):
    copy = shutil.copy(SHIPPED / name, f"站台-\udcff{Path(name).suffix.upper()}")
    assert edgecount.load(copy)(frame) == edgecount.load(SHIPPED / name)(frame)


@pytest.mark.parametrize("name", ["mcnet.int8.onnx", "mcnet.int8.mnn"])
@given(place=st.floats(0, 1, exclude_max=True) | st.floats(0.998, 1, exclude_max=True), cut=st.booleans())
def test_any_damage_is_found_before_an_engine_sees_it(tmp_path_factory, name, place, cut):
    content = bytearray((SHIPPED / name).read_bytes())
    at = int(place * len(content))
    content[at] ^= 1
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content[:at] if cut else content)
    with pytest.raises(ModelError, match=name):
        edgecount.load(path)


def test_foreign_files_are_refused(photo):
    shutil.copy(photo, "photo.onnx")
    shutil.copy(SHIPPED / "mcnet.onnx", "renamed.mnn")
    Path("empty").mkdir()
    for path, cause in [
        ("photo.onnx", "no edgecount card"),
        ("renamed.mnn", "mnn cannot open it"),
        (MODELS["mcnet"].checkpoint, "`edgecount export` makes them"),
        ("empty", "holds no .onnx or .mnn"),
        ("mcent", "nor a model's name"),
        ("alexnet", "no shipped weights"),
    ]:
        with pytest.raises(ModelError, match=cause):
            edgecount.load(path)


def test_a_later_card_asks_for_an_upgrade():
    card = msgspec.structs.replace(open_model_file(SHIPPED / "mcnet.onnx").card, version=CARD_VERSION + 1)
    Path("later.onnx").write_bytes(seal(envelope(card).encode()))
    with pytest.raises(ModelError, match="upgrade edgecount"):
        edgecount.load("later.onnx")


def test_a_folder_of_two_models_is_not_guessed_at():
    shutil.copy(SHIPPED / "mcnet.onnx", ".")
    shutil.copy(MODELS["mcnet-plain"].folder / "mcnet-plain.mnn", ".")
    with pytest.raises(ModelError, match="different models"):
        edgecount.load(".")


@pytest.mark.parametrize("options", [{"engine": "tflite"}, {"precision": "fp16"}, {"threads": 0}])
def test_wrong_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        edgecount.load("mcnet", **options)


@pytest.mark.parametrize(
    ("cpu", "wanted"),
    [
        (Cpu("x86_64", "any", frozenset({"avx2"})), ("onnxruntime", "int8")),
        (Cpu("aarch64", "A72", frozenset({"asimd"})), ("mnn", "fp32")),
        (Cpu("aarch64", "A76", frozenset({"asimd", "asimddp"})), ("mnn", "int8")),
    ],
)
def test_auto_follows_the_cpu(monkeypatch, cpu, wanted):
    monkeypatch.setattr(Cpu, "detect", lambda: cpu)
    assert chosen() == wanted


def test_auto_uses_the_tuning_saved_on_this_device_only():
    before, tuning = chosen(), Tuning("onnxruntime", "fp32", "one")
    save_tuning(Cpu("aarch64", "another board", frozenset()), "mcnet", tuning)
    assert chosen() == before
    save_tuning(Cpu.detect(), "mcnet", tuning)
    assert chosen() == ("onnxruntime", "fp32") != before
    assert edgecount.load("mcnet").threads == 1
    assert chosen(engine="mnn")[0] == "mnn"
    autotune_path().write_text("{")
    assert chosen() == before


@pytest.mark.parametrize(("broken", "engine"), [("MNN", "mnn"), ("onnxruntime", "onnxruntime")])
def test_one_broken_engine_does_not_stop_the_other(tmp_path, photo, broken, engine):
    env = without(tmp_path, broken, "torch")
    done = run(*EDGECOUNT, "predict", photo, "--format", "jsonl", env=env)
    assert (done.returncode, len(records(done.stdout))) == (0, 1)
    assert f"{engine} cannot load" in run(*EDGECOUNT, "info", env=env).stdout
    forced = run(*EDGECOUNT, "predict", photo, "--engine", engine, env=env)
    assert forced.returncode == 1
    assert forced.stderr.splitlines()[-1].startswith(f"error: {engine} cannot load")


def test_mnn_keeps_off_standard_output_from_python_too():
    code = "import edgecount; print('before'); edgecount.load(engine='mnn'); print('after')"
    assert (
        run(sys.executable, "-c", code, env=os.environ | {"PYTHONUNBUFFERED": ""}).stdout == "before\nafter\n"
    )


def test_saving_a_tuning_keeps_a_file_that_it_cannot_read():
    autotune_path().parent.mkdir(parents=True)
    autotune_path().write_text('{"version": 2}')
    save_tuning(Cpu.detect(), "mcnet", Tuning("onnxruntime", "fp32", "one"))
    assert chosen()[:2] == ("onnxruntime", "fp32")
    assert autotune_path().with_name("auto.unread.json").read_text() == '{"version": 2}'
