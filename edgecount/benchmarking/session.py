"""A run of `bench`: each table's plan goes to the right runner, and its results to a report."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from edgecount.benchmarking.choices import Choices
from edgecount.benchmarking.planning import make_plan
from edgecount_bench.runners.emulated import Emulator
from edgecount_bench.runners.local import run_here
from edgecount_bench.runners.remote import Remote
from edgecount_bench.schema import Plan, Results, Table
from edgecount_bench.session import record
from edgecount_runtime.errors import EdgecountError

Runner = Callable[[Plan, Path], Iterator[Results]]

log = logging.getLogger(__name__)


def run(choices: Choices, out: Path | None) -> list[Results]:
    runner = _runner(choices)
    if choices.meter.startswith("csv:") and not Path(choices.meter.removeprefix("csv:")).exists():
        log.warning("the power log is not there yet; if it comes late, add it with `bench --from`")
    if len(choices.tables) == 1:
        (table,) = choices.tables
        return [_run_table(choices, table, runner, out or Path("runs/bench", f"{choices.device}-{table}"))]
    out = out or Path("runs/bench", choices.device)
    return [_run_table(choices, table, runner, out / table) for table in choices.tables]


def _runner(choices: Choices) -> Runner:
    """Each is checked now, before the models take their time to export."""
    if choices.ssh:
        remote = Remote(choices.ssh, choices.ssh_options, choices.remote_command)
        remote.check()
        return remote.run
    if choices.emulated:
        log.info("This is not an RK3399: the arm64 build runs under QEMU. No time or energy is measured.")
        return Emulator().run
    return run_here


def _run_table(choices: Choices, table: Table, runner: Runner, out: Path) -> Results:
    out.mkdir(parents=True, exist_ok=True)
    gpu_name, gpu_meter = _gpu() if choices.device == "cuda" else ("", "auto")
    meter = gpu_meter if choices.meter == "auto" else choices.meter

    def annotate(so_far: Results) -> Results:
        machine = msgspec.structs.replace(so_far.machine, gpu=gpu_name)
        results = msgspec.structs.replace(so_far, machine=machine, notes=notes + so_far.notes)
        if choices.device == "rk3399" and not (results.emulated or machine.is_rk3399):
            results.notes.append("This machine is not an RK3399: the figures are its own.")
        return results

    with tempfile.TemporaryDirectory() as folder:
        plan, notes = make_plan(choices, table, meter, Path(folder))
        return record(map(annotate, runner(plan, Path(folder))), out)


def _gpu() -> tuple[str, str]:
    """The name of PyTorch's GPU, and the meter that reads that same GPU."""
    import torch

    if not torch.cuda.is_available():
        raise EdgecountError("PyTorch finds no CUDA device here")
    gpu = torch.cuda.get_device_properties(0)
    return f"{gpu.name}, PyTorch {torch.__version__}", f"nvml:GPU-{gpu.uuid}"
