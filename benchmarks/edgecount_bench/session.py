"""From a runner's progress to the files of a report."""

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from edgecount_bench.energy.power_log import read_power_log
from edgecount_bench.energy.trace import add_energy
from edgecount_bench.report.estimates import add_estimates
from edgecount_bench.report.files import RESULTS_FILE, write_plot, write_tables
from edgecount_bench.schema import Results, read_results
from edgecount_runtime.errors import EdgecountError, InputError
from edgecount_runtime.files import write_file

PREVIOUS_FILE = "results.previous.json"

log = logging.getLogger(__name__)


def record(progress: Iterable[Results], out: Path) -> Results:
    """Write the results so far each time that a runner yields them, and the whole report at the end."""
    # If this run is interrupted, the results that it replaces must survive.
    if (out / RESULTS_FILE).is_file() and not (out / PREVIOUS_FILE).exists():
        write_file(out / PREVIOUS_FILE, (out / RESULTS_FILE).read_bytes())
    for results in progress:
        add_estimates(results)
        write_tables(results, out)
    results.finished = True
    write_tables(results, out)  # before the power log is read, which may fail
    (out / PREVIOUS_FILE).unlink(missing_ok=True)
    write_report(results, results.plan.meter, out)
    return results


def read_stored(paths: Sequence[Path]) -> Results:
    """Runs of one table on one machine, as one. A model's rows are those of the last run that has it."""
    results = read_results(paths[0])
    for path in paths[1:]:
        later, plan = read_results(path), results.plan
        if plan.table == "site" or _kind(later) != _kind(results):
            raise InputError(
                path, f"cannot join {paths[0]}: it is of another table, machine or meter, or a site's"
            )
        again = {variant.model for variant in later.plan.variants}
        results.rows = [row for row in results.rows if row.case.variant.model not in again] + later.rows
        results.startup = [start for start in results.startup if start.model not in again] + later.startup
        results.notes = list(dict.fromkeys(results.notes + later.notes))
        results.date, results.finished = max(results.date, later.date), results.finished and later.finished
        results.plan = msgspec.structs.replace(
            plan,
            cards=plan.cards | later.plan.cards,
            foreign=plan.foreign | later.plan.foreign,
            variants=list(dict.fromkeys(row.case.variant for row in results.rows)),
            frames=plan.frames
            if later.plan.frames in plan.frames
            else f"{plan.frames}; or {later.plan.frames}",
        )
    add_estimates(results)
    return results


def _kind(results: Results) -> tuple[str, ...]:
    return results.plan.table, results.machine.cpu, results.machine.gpu, results.meter


def write_report(results: Results, meter: str, out: Path) -> None:
    """Add a power log's readings, if `meter` names one, and write every file."""
    kind, _, path = meter.partition(":")
    if kind == "csv":
        if not any(row.busy for row in results.rows):
            raise EdgecountError(
                "these results have no energy windows; run bench itself with --meter csv:FILE"
            )
        add_energy(results.rows, read_power_log(Path(path)))
        results.meter = f"an outside meter's log, {Path(path).name}"
    write_tables(results, out)
    write_plot(results, out)
    log.info("wrote %s", out)
