"""Which of a model's files runs fastest on which CPU."""

from collections.abc import Iterable

from edgecount_runtime.hardware.cores import DEFAULT_CORES
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.model.autotune import Setup, saved_tuning
from edgecount_runtime.model.card import Card, Task
from edgecount_runtime.model.file import ModelFile

LARGE_MACS = 20 * 10**9
MAX_INT8_SHIFT: dict[Task, float] = {"density": 0.02, "level": 0.03}
MIN_INT8_FRAMES = 32
"""How close to fp32, and on how many real frames, an int8 file must have been for `auto` to pick it."""


def ranked(files: Iterable[ModelFile], cpu: Cpu) -> list[tuple[ModelFile, str]]:
    """One model's files in the order that `auto` tries them, each with the name of its core set."""
    files = sorted(files, key=lambda file: (not is_trusted(file.card), _rank(file, cpu)))
    usual = [(file, DEFAULT_CORES) for file in files]
    tuning = saved_tuning(cpu, files[0].card.name)
    if not tuning or _setup(files[0]) not in tuning.compared:
        return usual
    tuned = [(file, tuning.cores) for file in files if _setup(file) == tuning.setup and is_trusted(file.card)]
    return tuned + [(file, cores) for file, cores in usual if (file, tuning.cores) not in tuned]


def is_trusted(card: Card) -> bool:
    return doubt_about(card) is None


def doubt_about(card: Card) -> str | None:
    """Why `auto` puts this file last, if it does. An int8 file with an older card keeps its place."""
    if not (shift := card.int8_shift):
        return None
    if shift.share > (limit := MAX_INT8_SHIFT[card.task]):
        return f"it is {shift.share:.1%} from fp32, and the most is {limit:.0%}"
    if shift.frames < MIN_INT8_FRAMES:
        return f"it was checked on only {shift.frames} frames, of {MIN_INT8_FRAMES} needed"
    return None


def _setup(file: ModelFile) -> Setup:
    return file.engine, file.card.precision


def _rank(file: ModelFile, cpu: Cpu) -> int:
    """An engine that the table does not list comes last."""
    order = [*_fastest_first(cpu, file.card.macs), _setup(file)]
    return order.index(_setup(file))


def _fastest_first(cpu: Cpu, macs: int) -> list[Setup]:
    if cpu.machine not in ("aarch64", "arm64"):
        order: list[Setup] = [("onnxruntime", "int8"), ("onnxruntime", "fp32")]
        # On a large network MNN's Winograd convolutions beat all but int8 with VNNI.
        has_vnni = bool({"avx512_vnni", "avx_vnni"} & cpu.features)
        order.insert(2 if macs < LARGE_MACS else int(has_vnni), ("mnn", "fp32"))
        return [*order, ("mnn", "int8")]
    if "asimddp" in cpu.features:
        return [("mnn", "int8"), ("onnxruntime", "int8"), ("mnn", "fp32"), ("onnxruntime", "fp32")]
    # Without dot-product instructions, as on an RK3399, int8 saves little or nothing.
    return [("mnn", "fp32"), ("onnxruntime", "int8"), ("onnxruntime", "fp32"), ("mnn", "int8")]
