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
from edgecount_bench.runners.process import CaseFailedError, Worker
from edgecount_bench.runners.worker import Job, Reply, Request
from edgecount_bench.schema import STAGES, Machine, Plan, Results, Row, today
from edgecount_runtime.hardware.cores import core_sets

HEAVY_MACS = 3 * 10**9
"""Past this, one frame is counted: emulation is slow, and the network's count hardly varies."""
AGREEMENT = {"fp32": 0.05, "int8": 0.15}
"""From the host's scores, or its count as a share. OpenCV's resizing rounds differently on ARM."""

log = logging.getLogger(__name__)


class Emulator:
    def __init__(self) -> None:
        """Fails, with the way to get them, if QEMU or the image is missing."""
        self._container_tool = qemu.require_tools()

    def run(self, plan: Plan, folder: Path) -> Iterator[Results]:
        """Yield the results so far after each case."""
        with tempfile.TemporaryDirectory() as scratch:
            qemu.unpack_image(self._container_tool, root := Path(scratch))
            python, env = qemu.counting_python(root), qemu.environment(root)
            packages = str(root / qemu.SITE_PACKAGES)
            versions = {"qemu": qemu.version()} | package_versions(metadata.distributions(path=[packages]))
            machine = Machine("Cortex-A72, emulated by QEMU", "aarch64", versions)
            results = Results(date=today(), plan=plan, machine=machine, emulated=True)
            for case in chain.from_iterable(plan.groups(["one"])):
                log.info("%s, %s, %s", case.variant.model, case.clip, case.variant)
                job = Job(case, plan.cards[case.variant.model], [0], count_instructions=True)
                results.rows.append(_count(job, folder, python, env))
                yield results


def _count(job: Job, folder: Path, python: Sequence[str], env: Mapping[str, str]) -> Row:
    row = Row(job.case)
    frames = 1 if job.card.macs > HEAVY_MACS else job.case.clip.sampled
    try:
        guest = _run(Worker(job, folder, python, env), frames)
        host = _run(Worker(Job(job.case, job.card, core_sets()["one"]), folder), frames)
    except CaseFailedError as error:
        row.failed, row.marks = True, [str(error)]
    else:
        means = np.mean([reply.stages[0] for reply in guest], axis=0)
        row.instructions = dict(zip(STAGES, means.astype(int).tolist(), strict=True))
        got, wanted = _numbers(guest), _numbers(host)
        row.host_difference = float((np.abs(got - wanted) / np.maximum(wanted, 1)).max())
        # Random weights can magnify that rounding without bound, so they need only give numbers.
        limit = AGREEMENT[job.case.variant.precision] if job.card.trained else 1
        if not row.host_difference <= limit:
            row.failed, row.marks = True, ["disagrees with the host"]
    if row.failed:
        log.error("%s, %s: %s", job.case.variant.model, job.case.variant, row.marks[0])
    return row


def _run(worker: Worker, frames: int) -> list[Reply]:
    """A request for each frame, so that a long run is not taken for a hung one."""
    with closing(worker):
        worker.ask(Request())  # warms up
        return [worker.ask(Request(first=number)) for number in range(frames)]


def _numbers(replies: list[Reply]) -> NDArray[np.float64]:
    return np.array(
        [[answer.count, *answer.scores.values()] for reply in replies for answer in reply.answers]
    )
