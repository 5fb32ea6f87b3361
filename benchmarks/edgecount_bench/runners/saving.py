"""`bench --save`: choosing the set-up that `auto` uses from now on."""

import logging

from edgecount_bench.schema import Row
from edgecount_runtime.hardware.cores import DEFAULT_CORES, core_sets
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.model.autotune import Setup, Tuning, autotune_path, save_tuning, saved_tuning

log = logging.getLogger(__name__)


def save_fastest(model: str, rows: list[Row]) -> str:
    """Save the fastest of a model's timed rows, unless `auto` could lose by it. Return the report's note."""
    cpu, sets = Cpu.detect(), core_sets()
    default = sets[DEFAULT_CORES]
    # Fewer cores can win on one frame, but `predict` and `watch` run a frame on each core.
    candidates = [row for row in rows if len(row.cpus) >= len(default)]
    if not candidates:
        return f"Not saved for auto: {model} failed on the cores that auto uses."
    compared = frozenset(_setup(row) for row in candidates if row.cpus == default)
    if previous := saved_tuning(cpu, model):
        if not any((_setup(row), row.cpus) == (previous.setup, sets.get(previous.cores)) for row in rows):
            return (
                f"Not saved for auto: this run did not time what is saved for {model} ({previous}). "
                "Time all its files on all cores, or delete auto.json."
            )
        # What lost to the previous choice loses to this one too.
        compared |= previous.compared
    best = min(candidates, key=lambda row: row.cost or 0)
    cores = DEFAULT_CORES if best.cpus == default else best.case.cores
    tuning = Tuning(*_setup(best), cores, compared)
    save_tuning(cpu, model, tuning)
    log.info("wrote %s", autotune_path())
    return f"Saved for auto: {model} on {tuning}."


def _setup(row: Row) -> Setup:
    return row.case.variant.engine, row.case.variant.precision
