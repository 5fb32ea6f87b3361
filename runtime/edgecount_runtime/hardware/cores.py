"""Big and little cores, and keeping work on the big ones."""

import os
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path

from edgecount_runtime.hardware.cpu import read_text

CORE_SETS = ("one", "big", "little", "all")
DEFAULT_CORES = "default"
"""The set that a model uses unless told otherwise: the big cores, up to `MAX_DEFAULT_THREADS`."""
MAX_DEFAULT_THREADS = 4

Place = list[int] | None
"""The CPUs that a thread is kept on; None where any will do."""

# Equal cores can differ a little in their top clocks.
_SAME_KIND = 0.9


def allowed_cpus() -> set[int]:
    return os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set(range(os.cpu_count() or 1))


def core_sets(allowed: Set[int] | None = None, root: Path = Path("/")) -> dict[str, list[int]]:
    """The allowed CPUs in each named set. Where all are alike, all are `big` and none `little`."""
    cpus = sorted(allowed or allowed_cpus())
    big = cpus
    for measure in "cpu_capacity", "cpufreq/cpuinfo_max_freq":
        readings = [read_text(root / f"sys/devices/system/cpu/cpu{cpu}" / measure) for cpu in cpus]
        speeds = [int(reading) for reading in readings if reading.isdecimal()]
        if len(speeds) == len(cpus) and min(speeds) < _SAME_KIND * max(speeds):
            middle = (min(speeds) + max(speeds)) / 2
            big = [cpu for cpu, speed in zip(cpus, speeds, strict=True) if speed > middle]
            break
    little = [cpu for cpu in cpus if cpu not in big]
    return {
        "one": big[-1:],
        "big": big,
        "little": little,
        "all": cpus,
        DEFAULT_CORES: big[-MAX_DEFAULT_THREADS:],
    }


def placement(threads: int | None, cores: str = DEFAULT_CORES) -> tuple[int, Place]:
    """How many threads to run, and where."""
    sets = core_sets()
    if threads or cores == DEFAULT_CORES or not sets.get(cores):
        threads, cpus = threads or len(sets[DEFAULT_CORES]), sets["big"]
    else:
        threads, cpus = len(sets[cores]), sets[cores]
    return threads, cpus if threads <= len(cpus) < len(sets["all"]) else None


def spare_cpus(used: Place) -> list[int]:
    """The little cores that a model on these leaves idle. With many frames, each can take one."""
    return [cpu for cpu in core_sets()["little"] if used and cpu not in used][:MAX_DEFAULT_THREADS]


def place_for_each_core() -> list[Place]:
    """The big ones first. A thread is kept on its kind of core, and the kernel chooses among those."""
    sets = core_sets()
    return [cpus if sets["little"] else None for cpus in (sets["big"], sets["little"]) for _ in cpus]


@contextmanager
def running_on(cpus: Place) -> Iterator[None]:
    """Keep this thread on `cpus` for a while. Threads that it starts meanwhile stay there."""
    before = os.sched_getaffinity(0) if cpus else set()
    # The caller may have confined this thread since the model was loaded.
    wanted = before.intersection(cpus or ())
    if not wanted:
        yield
        return
    os.sched_setaffinity(0, wanted)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)
