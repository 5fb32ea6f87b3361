"""`bench --save` leaves `auto` no worse off."""

import pytest

import edgecount
from edgecount.registry import MODELS
from edgecount_bench.runners import saving
from edgecount_bench.schema import Case, Clip, Row, Timing, Variant
from edgecount_runtime.hardware import cores
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.model.autotune import saved_tuning

SETS = {"one": [7], "big": [*range(8)], "little": [], "all": [*range(8)], "default": [4, 5, 6, 7]}
USUAL = "onnxruntime int8 4"


def chosen():
    model = edgecount.load("mcnet-plain")
    return f"{model.engine} {model.card.precision} {model.threads}"


@pytest.fixture
def save(monkeypatch):
    """Saves from times such as {"mnn fp32 one": 3}, on an x86 machine with eight cores."""
    monkeypatch.setattr(Cpu, "detect", lambda: Cpu("x86_64", "any", frozenset()))
    for module in saving, cores:
        monkeypatch.setattr(module, "core_sets", lambda: SETS)

    def row(name, ms):
        engine, precision, core_set = name.split()
        case = Case(
            Variant("mcnet-plain", "edgecount", engine, precision, ""), Clip("jpeg", 1, 1, ""), core_set
        )
        return Row(case, SETS[core_set], timing=Timing(1, ms, ms, 0, {}, 0, 0))

    return lambda times: saving.save_fastest("mcnet-plain", [row(*item) for item in times.items()])


@pytest.mark.parametrize(
    ("times", "wanted"),
    [
        ({"onnxruntime int8 default": 2, "mnn fp32 default": 1}, "mnn fp32 4"),
        ({"onnxruntime int8 default": 2, "onnxruntime int8 big": 1}, "onnxruntime int8 8"),
        ({"onnxruntime int8 default": 2, "onnxruntime int8 big": 3}, USUAL),
        ({"onnxruntime int8 default": 2, "mnn fp32 default": 3, "mnn fp32 one": 1}, USUAL),
        ({"mnn int8 default": 9, "mnn int8 big": 8}, USUAL),
        ({"onnxruntime fp32 default": 2, "mnn fp32 default": 1}, USUAL),
    ],
    ids=["another engine", "more cores", "too many cores", "one core", "one file", "no int8 files"],
)
def test_auto_changes_only_to_what_beat_its_choice(save, times, wanted):
    save(times)
    assert chosen() == wanted


def test_a_run_on_one_file_keeps_what_a_whole_run_found(save):
    save({"onnxruntime int8 default": 2, "mnn fp32 default": 1})
    assert save({"onnxruntime int8 default": 2}).startswith("Not saved")
    assert chosen() == "mnn fp32 4"
    assert save({"mnn fp32 default": 1}).startswith("Saved")
    assert chosen() == "mnn fp32 4"


def test_the_command_on_one_core_and_one_file_changes_nothing(cli, monkeypatch):
    monkeypatch.setattr("edgecount.benchmarking.variants.can_export", lambda: False)
    before, file = chosen(), MODELS["mcnet-plain"].folder / "mcnet-plain.int8.mnn"
    result = cli("bench", "--save", "--cores", "one", "--model", file, "--size", "64x64", "--seconds", 0.01)
    assert result.exit_code == 0, result.stderr
    assert saved_tuning(Cpu.detect(), "mcnet-plain").setup == ("mnn", "int8")
    assert chosen() == before
