"""The machine that a benchmark runs on, and the state it is in."""

import platform
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from edgecount_bench.schema import Conditions, Machine
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.hardware.cores import core_sets
from edgecount_runtime.hardware.cpu import Cpu, read_text

PACKAGES = {"av", "edgecount", "numpy", "opencv-python-headless", *ENGINES}
EXTENSIONS = ("avx2", "avx_vnni", "avx512f", "avx512_vnni", "asimddp", "i8mm")
_PI_SLOWED = 0b1110
"""The bits of a Raspberry Pi's `get_throttled` for now: capped, throttled, or at the soft heat limit."""


class State(NamedTuple):
    mhz: list[float]
    celsius: float | None
    cooling: bool
    """The kernel or the firmware is holding the CPU's clock down, as ARM boards report it."""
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
    cores = core_sets()
    return Machine(
        cpu.name,
        cpu.machine,
        versions,
        cpu.board,
        tuple(sorted(governors)),
        cpu.is_rk3399,
        extensions,
        big_cores=len(cores["big"]),
        little_cores=len(cores["little"]),
    )


def package_versions(installed: Iterable[metadata.Distribution]) -> dict[str, str]:
    versions = {package.name.lower().replace("_", "-"): package.version for package in installed}
    return {name: versions[name] for name in sorted(PACKAGES & versions.keys())}


def read_state(cpus: Sequence[int], root: Path = Path("/")) -> State:
    folders = [root / f"sys/devices/system/cpu/cpu{cpu}" for cpu in cpus]
    thermal = root / "sys/class/thermal"
    # A fan is a cooling device too, but slows nothing.
    coolers = [path for path in thermal.glob("cooling_device*") if "cpu" in read_text(path / "type").lower()]
    slowed = _is_slowed_by_firmware(root)
    clocks = _numbers(folder / "cpufreq/scaling_cur_freq" for folder in folders)
    return State(
        []
        if slowed
        else [khz / 1000 for khz in clocks],  # the kernel still shows the clock that it asked for
        max((milli / 1000 for milli in _numbers(thermal.glob("thermal_zone*/temp"))), default=None),
        slowed or any(_numbers(cooler / "cur_state" for cooler in coolers)),
        sum(_numbers(folder / "thermal_throttle/core_throttle_count" for folder in folders)),
    )


def was_throttled(states: Sequence[State]) -> bool:
    return any(state.cooling for state in states) or states[-1].throttle_events > states[0].throttle_events


def conditions(states: Sequence[State]) -> Conditions:
    clocks = [mhz for state in states for mhz in state.mhz]
    temperatures = [state.celsius for state in states if state.celsius is not None]
    return Conditions(*((min(values), max(values)) if values else () for values in (clocks, temperatures)))


def _is_slowed_by_firmware(root: Path) -> bool:
    """A Raspberry Pi tells through `vcgencmd` or, with some kernels and in a container, through a file."""
    answers = list(map(read_text, root.glob("sys/devices/platform/soc*/*firmware/get_throttled")))
    if shutil.which("vcgencmd"):
        answers.append(subprocess.run(["vcgencmd", "get_throttled"], capture_output=True, text=True).stdout)
    flags = (re.fullmatch(r"(?:throttled=0x)?([\da-f]+)\s*", answer) for answer in answers)
    return any(int(found[1], 16) & _PI_SLOWED for found in flags if found)


def _numbers(paths: Iterable[Path]) -> list[int]:
    return [int(text) for text in map(read_text, paths) if text.lstrip("-").isdecimal()]
