"""Timing a plan's cases on this machine, and scoring them."""

import logging
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

import numpy as np

from edgecount_bench import machine
from edgecount_bench.energy.meters import open_meter
from edgecount_bench.energy.sampler import Sampler
from edgecount_bench.energy.trace import add_energy
from edgecount_bench.runners.process import CaseFailedError, Worker
from edgecount_bench.runners.sites import as_deployed
from edgecount_bench.runners.worker import Job, Reply, Request
from edgecount_bench.schema import ONE_LITTLE, STAGES, Plan, Results, Row, Timing, Window, today
from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.hardware.cores import core_sets
from edgecount_runtime.hardware.cpu import Cpu, is_emulated

ROUNDS = 10
WARM_UP_FRAMES = 3
SLOW_SECONDS, SLOW_ROUNDS = 1, 4
"""Where a frame takes longer, one warms up and fewer rounds are timed."""
NOISY_SPREAD = 0.1
SETTLE_SHARE = 0.5
"""Before each energy window, this share of it passes under the same load: meters lag, and clocks ramp."""

log = logging.getLogger(__name__)


def measure(plan: Plan, folder: Path) -> Iterator[Results]:
    """Yield the results so far after each group of cases, which are timed in turn."""
    if is_emulated():
        raise EdgecountError(
            "this process is emulated, so its times would mean nothing; run bench on the host"
        )
    plan = as_deployed(plan, folder, Cpu.detect())
    results = Results(date=today(), plan=plan, machine=machine.describe_machine())
    with ExitStack() as stack:
        kind = plan.meter.partition(":")[0]
        meter = None if kind in ("none", "csv") else open_meter(plan.meter)
        sampler = None
        if meter:
            results.meter = meter.name
            stack.callback(meter.close)
            sampler = stack.enter_context(Sampler(meter))
        cpus = _distinct_core_sets(plan.cores)
        for cases in plan.groups(cpus):
            rows = [Row(case, cpus[case.cores]) for case in cases]
            case = rows[0].case
            log.info("%s, %s, cores: %s", case.variant.model, case.clip, case.cores)
            with ExitStack() as workers:
                group = _Group(plan, folder, rows, workers)
                group.time()
                group.score()
                if meter or kind == "csv":
                    group.run_for_energy()
            if sampler:
                add_energy(rows, sampler.trace, sampler.failure)
            results.rows += rows
            yield results


def summarise(rounds: list[Reply]) -> Timing:
    """The statistics of rounds that went through the pictures in turn, each starting where the last ended."""
    stages = np.concatenate([reply.stages for reply in rounds]) / 1e6
    totals, last = stages.sum(axis=1), rounds[-1]
    median, p95 = np.percentile(totals, [50, 95])
    by_round = np.split(totals, np.cumsum([len(reply.stages) for reply in rounds[:-1]], dtype=int))
    low, high = np.percentile([np.median(times) for times in by_round], [25, 75])
    # Every picture counts alike, however often it was run.
    mean = fmean(
        totals[picture :: last.pictures].mean() for picture in range(min(last.pictures, len(totals)))
    )
    by_stage = dict(zip(STAGES, np.median(stages, axis=0).round(4).tolist(), strict=True))
    median, p95, spread, mean = np.round([median, p95, (high - low) / median, mean], 4).tolist()
    return Timing(
        len(stages), median, p95, spread, by_stage, round(last.load_ms, 1), round(last.peak_mb, 1), mean
    )


def _distinct_core_sets(names: list[str]) -> dict[str, list[int]]:
    """The CPUs of each name. Of sets that are equal on this machine, only the first is kept."""
    sets = core_sets()
    sets[ONE_LITTLE] = sets["little"][-1:]
    chosen: dict[str, list[int]] = {}
    for name in names:
        if sets[name] and sets[name] not in chosen.values():
            chosen[name] = sets[name]
    if not chosen:
        raise EdgecountError("this machine has no little cores")
    return chosen


class _Group:
    """Cases whose workers are alive together, so that drift in the machine falls on all alike."""

    def __init__(self, plan: Plan, folder: Path, rows: list[Row], workers: ExitStack) -> None:
        self._plan, self._rounds = plan, ROUNDS
        self._members: list[tuple[Row, Worker]] = []
        for row in rows:
            worker = Worker(Job(row.case, plan.cards.get(row.case.variant.model), row.cpus), folder)
            workers.callback(worker.close)
            self._members.append((row, worker))
            # One at a time, so that load times are undisturbed.
            first = self._ask(row, worker, Request(1))
            if first and first.window.end - first.window.start > SLOW_SECONDS:
                self._rounds = SLOW_ROUNDS
            else:
                self._ask(row, worker, Request(WARM_UP_FRAMES - 1, plan.seconds / ROUNDS))

    def time(self) -> None:
        replies: list[list[Reply]] = [[] for _ in self._members]
        states: list[list[machine.State]] = [[] for _ in self._members]
        for turn in range(self._rounds):
            # Each round starts with another case.
            for index in np.roll(range(len(self._members)), turn):
                row, worker = self._members[index]
                frames = math.ceil(row.case.clip.sampled / self._rounds)
                done = sum(len(reply.stages) for reply in replies[index])
                if reply := self._ask(row, worker, Request(frames, self._plan.seconds / ROUNDS, first=done)):
                    replies[index].append(reply)
                    states[index].append(machine.read_state(row.cpus))
        for (row, _), rounds, seen in zip(self._members, replies, states, strict=True):
            if not row.failed:
                row.timing, row.conditions = summarise(rounds), machine.conditions(seen)
                if row.case.variant.pipeline == "edgecount":
                    row.fed = sum(reply.fed for reply in rounds) // row.timing.frames
                row.marks += ["throttled"] * machine.was_throttled(seen)
                row.marks += ["noisy"] * (row.timing.spread > NOISY_SPREAD)

    def score(self) -> None:
        for row, worker in self._members:
            truth = self._plan.truth.get(row.case.variant.model, [])
            if row.case.clip.kind != "jpeg" or all(label is None for label in truth):
                continue
            if reply := self._ask(row, worker, Request(len(truth))):
                pairs = list(zip(reply.answers, truth, strict=True))
                hits = [answer.level == label for answer, label in pairs if isinstance(label, str)]
                errors = [abs(answer.count - label) for answer, label in pairs if isinstance(label, int)]
                row.accuracy, row.mae = (fmean(hits) if hits else None), (fmean(errors) if errors else None)

    def run_for_energy(self) -> None:
        seconds = self._plan.seconds
        time.sleep(SETTLE_SHARE * seconds)
        start = time.time()
        time.sleep(seconds)
        idle = Window(start, time.time())
        for row, worker in self._members:
            self._ask(row, worker, Request(1, SETTLE_SHARE * seconds))
            if reply := self._ask(row, worker, Request(1, seconds)):
                row.idle, row.busy = idle, reply.window
                if machine.read_state(row.cpus).cooling and "throttled" not in row.marks:
                    row.marks.append("throttled")

    @staticmethod
    def _ask(row: Row, worker: Worker, request: Request) -> Reply | None:
        try:
            return None if row.failed else worker.ask(request)
        except CaseFailedError as error:
            worker.close()
            row.failed = True
            row.marks.append(str(error))
            log.error("%s, %s: %s", row.case.variant.model, row.case.variant, error)
            return None
