"""From a runner's progress to the files of a report."""

import logging
from collections.abc import Iterable
from pathlib import Path

from edgecount_bench.energy.power_log import read_power_log
from edgecount_bench.energy.trace import add_energy
from edgecount_bench.report.files import RESULTS_FILE, write_plot, write_tables
from edgecount_bench.schema import Results
from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.files import write_file

PREVIOUS_FILE = "results.previous.json"

log = logging.getLogger(__name__)


def record(progress: Iterable[Results], out: Path) -> Results:
    """Write the results so far each time that a runner yields them, and the whole report at the end."""
    # If this run is interrupted, the results that it replaces must survive.
    if (out / RESULTS_FILE).is_file() and not (out / PREVIOUS_FILE).exists():
        write_file(out / PREVIOUS_FILE, (out / RESULTS_FILE).read_bytes())
    for results in progress:
        write_tables(results, out)
    results.finished = True
    write_tables(results, out)  # before the power log is read, which may fail
    (out / PREVIOUS_FILE).unlink(missing_ok=True)
    write_report(results, results.plan.meter, out)
    return results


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
