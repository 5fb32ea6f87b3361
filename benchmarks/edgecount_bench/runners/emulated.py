"""A plan under QEMU: does the arm64 build agree with this host, and how many instructions does it take?"""

import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from importlib import metadata
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgecount_bench.machine import package_versions
from edgecount_bench.runners import qemu
from edgecount_bench.runners.agreement import PROBES, Probe
from edgecount_bench.runners.process import CaseFailedError, Worker
from edgecount_bench.runners.sites import as_deployed
from edgecount_bench.runners.worker import Job, Reply, Request
from edgecount_bench.schema import STAGES, Machine, Plan, Results, Row, today
from edgecount_runtime.hardware.cores import core_sets
from edgecount_runtime.hardware.cpu import Cpu

HEAVY_MACS = 3 * 10**9
"""Past this, one frame is counted: emulation is slow, and the network's count hardly varies."""
AGREEMENT = {"fp32": 0.05, "int8": 0.15}
"""From the host's scores, or its count as a share. OpenCV's resizing rounds differently on ARM."""
NETWORK_AGREEMENT = {"fp32": 1e-3, "int8": 0.15}
"""From the outputs of the host's engine on the same inputs, as a share of the largest."""
SATURATED = 0.99
"""Past this score, even a broken engine gives the same."""

_CALLS = "calls.npz"
_RK3399 = Cpu("aarch64", "Cortex-A72, emulated by QEMU", frozenset())

log = logging.getLogger(__name__)


class Emulator:
    def __init__(self) -> None:
        """Fails, with the way to get them, if QEMU or the image is missing."""
        self._container_tool = qemu.require_tools()

    def run(self, plan: Plan, folder: Path) -> Iterator[Results]:
        """Yield the results so far after each case."""
        with tempfile.TemporaryDirectory() as scratch:
            qemu.unpack_image(self._container_tool, root := Path(scratch))
            qemu.use_our_code(root)
            python, env = qemu.counting_python(root), qemu.environment(root)
            packages = str(root / qemu.SITE_PACKAGES)
            versions = {"qemu": qemu.version()} | package_versions(metadata.distributions(path=[packages]))
            versions["edgecount"] = metadata.version("edgecount")
            machine = Machine(_RK3399.name, _RK3399.machine, versions, big_cores=2, little_cores=4)
            plan = as_deployed(plan, folder, _RK3399)
            results = Results(date=today(), plan=plan, machine=machine, emulated=True)
            for case in chain.from_iterable(plan.groups(["one"])):
                log.info("%s, %s, %s", case.variant.model, case.clip, case.variant)
                job = Job(case, plan.cards.get(case.variant.model), [0], count_instructions=True)
                results.rows.append(_count(job, folder, python, env))
                yield results


def _count(job: Job, folder: Path, python: Sequence[str], env: Mapping[str, str]) -> Row:
    row = Row(job.case)
    is_heavy = not job.card or job.card.macs > HEAVY_MACS
    frames = 1 if is_heavy and not job.case.clip.cameras else job.case.clip.sampled
    on_host = Job(job.case, job.card, core_sets()["one"])
    try:
        with closing(Worker(on_host, folder)) as checker:
            is_level = job.card and job.card.task == "level"
            top_score, probe = _least_sure(checker) if is_level else (0, PROBES[0])
            guest = _run(Worker(job, folder, python, env), Request(probe=probe, record=_CALLS), frames)
            row.network_difference = checker.ask(Request(0, replay=_CALLS)).difference
        host = _run(Worker(on_host, folder), Request(probe=probe), frames)
    except CaseFailedError as error:
        row.failed, row.marks = True, [str(error)]
    else:
        means = np.mean([reply.stages[0] for reply in guest], axis=0)
        row.instructions = dict(zip(STAGES, means.astype(int).tolist(), strict=True))
        precision = job.case.variant.precision
        agrees = row.network_difference <= NETWORK_AGREEMENT[precision]
        if job.card:
            row.fed = sum(reply.fed for reply in guest) // frames
            got, wanted = _numbers(guest), _numbers(host)
            row.host_difference = float((np.abs(got - wanted) / np.maximum(wanted, 1)).max())
            # Random weights can magnify that rounding without bound, so they need only give numbers.
            agrees &= row.host_difference <= (AGREEMENT[precision] if job.card.trained else 1)
        if not agrees:
            row.failed, row.marks = True, ["disagrees with the host"]
        elif top_score > SATURATED:
            row.marks = ["its scores saturate, so agreeing with the host proves little"]
    if row.failed:
        log.error("%s, %s: %s", job.case.variant.model, job.case.variant, row.marks[0])
    return row


def _least_sure(worker: Worker) -> tuple[float, Probe]:
    """The lowest top score, and its frame."""
    return min((max(worker.ask(Request(probe=probe)).answers[0].scores.values()), probe) for probe in PROBES)


def _run(worker: Worker, warm_up: Request, frames: int) -> list[Reply]:
    """A request for each frame, so that a long run is not taken for a hung one."""
    with closing(worker):
        worker.ask(warm_up)
        return [worker.ask(Request(first=number)) for number in range(frames)]


def _numbers(replies: list[Reply]) -> NDArray[np.float64]:
    return np.array(
        [[answer.count, *answer.scores.values()] for reply in replies for answer in reply.answers]
    )
