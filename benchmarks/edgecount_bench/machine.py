"""The machine that a benchmark runs on, and the state it is in."""

import platform
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from edgecount_bench.schema import Conditions, Machine
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.hardware.cpu import Cpu, read_text

PACKAGES = {"av", "edgecount", "numpy", "opencv-python-headless", *ENGINES}
EXTENSIONS = ("avx2", "avx_vnni", "avx512f", "avx512_vnni", "asimddp", "i8mm")


class State(NamedTuple):
    mhz: list[float]
    celsius: float | None
    cooling: bool
    """The kernel is holding the CPU's clock down, as ARM boards report it."""
    throttle_events: int
    """A running count, as x86 reports it."""


def describe_machine() -> Machine:
    cpu = Cpu.detect()
    governors = {
        read_text(path) for path in Path("/sys/devices/system/cpu").glob("cpu*/cpufreq/scaling_governor")
    }
    versions = {"python": platform.python_version(), "kernel": platform.release()}
    versions |= package_versions(metadata.distributions())
    extensions = tuple(name for name in EXTENSIONS if name in cpu.features)
    return Machine(
        cpu.name, cpu.machine, versions, cpu.board, tuple(sorted(governors)), cpu.is_rk3399, extensions
    )


def package_versions(installed: Iterable[metadata.Distribution]) -> dict[str, str]:
    versions = {package.name.lower().replace("_", "-"): package.version for package in installed}
    return {name: versions[name] for name in sorted(PACKAGES & versions.keys())}


def read_state(cpus: Sequence[int], root: Path = Path("/")) -> State:
    folders = [root / f"sys/devices/system/cpu/cpu{cpu}" for cpu in cpus]
    thermal = root / "sys/class/thermal"
    # A fan is a cooling device too, but slows nothing.
    coolers = [path for path in thermal.glob("cooling_device*") if "cpu" in read_text(path / "type").lower()]
    return State(
        [khz / 1000 for khz in _numbers(folder / "cpufreq/scaling_cur_freq" for folder in folders)],
        max((milli / 1000 for milli in _numbers(thermal.glob("thermal_zone*/temp"))), default=None),
        any(_numbers(cooler / "cur_state" for cooler in coolers)),
        sum(_numbers(folder / "thermal_throttle/core_throttle_count" for folder in folders)),
    )


def was_throttled(states: Sequence[State]) -> bool:
    return any(state.cooling for state in states) or states[-1].throttle_events > states[0].throttle_events


def conditions(states: Sequence[State]) -> Conditions:
    clocks = [mhz for state in states for mhz in state.mhz]
    temperatures = [state.celsius for state in states if state.celsius is not None]
    return Conditions(*((min(values), max(values)) if values else () for values in (clocks, temperatures)))


def _numbers(paths: Iterable[Path]) -> list[int]:
    return [int(text) for text in map(read_text, paths) if text.lstrip("-").isdecimal()]
