"""From the options of `bench` to a plan, run on the right machine, with its reports."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edgecount.benchmarking import variants
from edgecount.benchmarking.pictures import FEW, MANY, Pictures
from edgecount.benchmarking.running import run_here
from edgecount.registry import DEFAULT_MODEL, MODELS, SHIPPED
from edgecount_bench import published, qemu, report
from edgecount_bench.clips import copy_video
from edgecount_bench.emulation import emulate
from edgecount_bench.harness import add_energy
from edgecount_bench.power_log import read_power_log
from edgecount_bench.remote import Remote
from edgecount_bench.schema import Plan, Results, Table
from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.hardware.cores import CORE_SETS
from edgecount_runtime.hardware.cpu import Cpu, is_emulated
from edgecount_runtime.media.video import VIDEO_SUFFIXES

Runner = Callable[[Plan, Path], Iterator[Results]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choices:
    device: str
    table: Table | None
    models: tuple[str, ...]
    ssh: str | None
    ssh_options: tuple[str, ...]
    remote_command: str
    data: Path | None
    inputs: Path | None
    size: tuple[int, int] | None
    pictures: int | None
    cores: tuple[str, ...]
    seconds: float
    meter: str
    save: bool


def run(choices: Choices, out: Path | None) -> list[Results]:
    runner = _runner(choices)
    if choices.meter.startswith("csv:") and not Path(choices.meter.removeprefix("csv:")).exists():
        log.warning("the power log is not there yet; if it comes late, add it with `bench --from`")
    # A GPU has no stock pipeline to compare with; the papers have these two tables for it.
    tables: list[Table] = ["resolutions", "networks"] if choices.device == "cuda" else ["speed"]
    if choices.table or len(tables) == 1:
        table = choices.table or tables[0]
        return [_run_table(choices, table, runner, out or Path("runs/bench", f"{choices.device}-{table}"))]
    return [_run_table(choices, table, runner, (out or Path("runs/bench/cuda")) / table) for table in tables]


def finish(results: Results, meter: str, out: Path) -> None:
    """Add a power log's readings, if there is one, and write every report."""
    kind, _, path = meter.partition(":")
    if kind == "csv":
        if not any(row.busy for row in results.rows):
            raise EdgecountError(
                "these results have no energy windows; run bench itself with --meter csv:FILE"
            )
        add_energy(results.rows, read_power_log(Path(path)))
        results.meter = f"an outside meter's log, {Path(path).name}"
    report.write_tables(results, out)
    report.write_plot(results, out)
    log.info("wrote %s", out)


def _runner(choices: Choices) -> Runner:
    if choices.ssh:
        remote = Remote(choices.ssh, choices.ssh_options, choices.remote_command)
        remote.check()
        return remote.measure
    if choices.device != "rk3399" or (Cpu.detect().is_rk3399 and not is_emulated()):
        return run_here
    log.info("This is not an RK3399: the arm64 build runs under QEMU. No time or energy is measured.")
    if choices.save or choices.cores or choices.meter not in ("auto", "none"):
        raise EdgecountError("--save, --cores and --meter need a real board; add --ssh USER@HOST")
    qemu.require_tools()  # now, and not after the models are exported
    return emulate


def _run_table(choices: Choices, table: Table, runner: Runner, out: Path) -> Results:
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        gpu_name, gpu_meter = _gpu() if choices.device == "cuda" else ("", "auto")
        meter = gpu_meter if choices.meter == "auto" else choices.meter
        plan, notes = _plan(choices, table, meter, Path(folder), emulated=runner is emulate)
        report.keep_previous(out)
        for so_far in runner(plan, Path(folder)):
            machine = msgspec.structs.replace(so_far.machine, gpu=gpu_name)
            results = msgspec.structs.replace(so_far, machine=machine, notes=notes + so_far.notes)
            if choices.device == "rk3399" and not (results.emulated or machine.is_rk3399):
                results.notes.append("This machine is not an RK3399: the figures are its own.")
            report.write_tables(results, out)
    results.finished = True
    report.write_tables(results, out)  # a bad power log must not cost the run
    (out / report.PREVIOUS_FILE).unlink(missing_ok=True)
    finish(results, meter, out)
    return results


def _plan(
    choices: Choices, table: Table, meter: str, folder: Path, *, emulated: bool
) -> tuple[Plan, list[str]]:
    video = choices.inputs if choices.inputs and choices.inputs.suffix.lower() in VIDEO_SUFFIXES else None
    scored = bool(choices.data) and table == "speed" and not emulated
    most = choices.pictures or (MANY if scored else FEW)
    if choices.data:
        pictures = Pictures.from_data(choices.data, most, scored=scored)
    elif choices.inputs and not video:
        pictures = Pictures.from_images(choices.inputs, most)
    else:
        pictures = Pictures(most)
    clips = pictures.write(table, folder, choices.size) + ([copy_video(video, folder)] if video else [])
    if choices.pictures:
        clips = [msgspec.structs.replace(clip, sampled=pictures.count) for clip in clips]

    notes: list[str] = []
    models = list(dict.fromkeys(choices.models)) or _default_models(table, notes)
    gathered = [
        variants.torch_variant(model, "cuda", folder)
        if choices.device == "cuda"
        else variants.exported_variants(model, table, folder)
        for model in models
    ]
    if untrained := [item.card.name for item in gathered if not item.card.trained]:
        notes.append(f"Timed with random weights: {', '.join(untrained)}.")
    on_board = choices.device == "rk3399" and not emulated
    # A winner among one core set would tie `auto` to it.
    sweep = (on_board and table == "speed") or choices.save
    plan = Plan(
        table=table,
        cards={item.card.name: item.card for item in gathered},
        variants=[variant for item in gathered for variant in item.variants],
        clips=clips,
        cores=list(choices.cores or (CORE_SETS if sweep else ["big" if on_board else "one"])),
        frames=str(pictures),
        truth={item.card.name: pictures.truth(item.card) for item in gathered},
        seconds=choices.seconds,
        meter=meter,
        save=choices.save,
    )
    return plan, list(dict.fromkeys(notes + [note for item in gathered for note in item.notes]))


def _default_models(table: Table, notes: list[str]) -> list[str]:
    models = {"speed": [DEFAULT_MODEL], "resolutions": list(MODELS), "networks": list(published.NETWORKS)}[
        table
    ]
    if not variants.can_export() and (missing := [name for name in models if name not in SHIPPED]):
        notes.append(f"Left out: {', '.join(missing)}. Their export needs the train extra, or `--ssh`.")
        return [name for name in models if name in SHIPPED]
    return models


def _gpu() -> tuple[str, str]:
    """The name of PyTorch's GPU, and the meter that reads that same GPU."""
    import torch

    if not torch.cuda.is_available():
        raise EdgecountError("PyTorch finds no CUDA device here")
    gpu = torch.cuda.get_device_properties(0)
    return f"{gpu.name}, PyTorch {torch.__version__}", f"nvml:GPU-{gpu.uuid}"
