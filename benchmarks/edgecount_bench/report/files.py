"""`results.json`, and from it alone the Markdown, the CSV and the plot."""

import csv
import importlib.util
import io
import logging
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

import msgspec

from edgecount_bench.report.columns import case_rows, estimate_rows, startup_rows
from edgecount_bench.report.markdown import Cell, Cells, header, page, table
from edgecount_bench.report.site import site_report
from edgecount_bench.schema import VERSION, Range, Results
from edgecount_runtime.files import write_file
from edgecount_runtime.model.card import Card
from edgecount_runtime.outputs.records import spreadsheet_safe

RESULTS_FILE = "results.json"

_TITLES = {
    "speed": "edgecount beside the stock pipeline",
    "resolutions": "Cost by resolution (IA-DCCN, Table 5)",
    "networks": "MCNet beside other networks (MCNet, Tables V to VIII)",
    "site": "A site's cameras",
}
_ABOUT_ESTIMATES = (
    "Columns marked estimated were not measured: they come from instructions and an RK3399's published "
    "times. Their range is in brackets. int8 has none. The energy is the cores' alone, not the board's."
)

log = logging.getLogger(__name__)


def write_tables(results: Results, out: Path) -> None:
    # A meter's command can hold a password, and results are made to be shared.
    meter = results.plan.meter.partition(":")[0]
    cards = {name: _without_frame_ids(card) for name, card in results.plan.cards.items()}
    plan = msgspec.structs.replace(results.plan, version=VERSION, meter=meter, cards=cards, truth={})
    stored = msgspec.json.encode(msgspec.structs.replace(results, version=VERSION, plan=plan))
    write_file(out / RESULTS_FILE, msgspec.json.format(stored, indent=1) + b"\n")
    write_file(out / "results.md", markdown(results).encode())
    write_file(out / "results.csv", _csv(case_rows(results, all_estimates=True)).encode())


def write_plot(results: Results, out: Path) -> None:
    path = out / "results.png"
    if importlib.util.find_spec("matplotlib"):
        from edgecount_bench.report.plot import plot

        plot(results, _title(results), path)
    else:
        path.unlink(missing_ok=True)  # it would be an earlier run's
        log.info(
            'no plot: run `pip install ".[plots]"` in the checkout, then `bench --from %s`',
            out / RESULTS_FILE,
        )


def markdown(results: Results) -> str:
    facts = [f"Pictures: {results.plan.frames}"]
    if not results.emulated:
        facts.append(f"Power meter: {results.meter or 'none, so energy is not measured'}")
    is_site = results.plan.table == "site"
    if any(row.estimates for row in results.rows) and not (is_site and results.emulated):
        facts.append(_ABOUT_ESTIMATES)
    top = header(
        _title(results),
        results.machine,
        results.date,
        facts + results.notes,
        emulated=results.emulated,
        finished=results.finished,
    )
    startup = ["## Start-up", table(startup_rows(results))] if results.startup else []
    first = site_report(results) if is_site else []
    if results.emulated and not is_site and (estimates := estimate_rows(results)):
        first = ["## Estimated for an RK3399", table(estimates), "## Counted under emulation"]
    return page(top, *first, table(case_rows(results)), *startup)


def _title(results: Results) -> str:
    return _TITLES[results.plan.table] if results.plan.cards else "A network on each engine"


def _without_frame_ids(card: Card) -> Card:
    """They would be most of the file."""
    sets = tuple(msgspec.structs.replace(learnt, frame_ids=b"") for learnt in card.training_sets)
    return msgspec.structs.replace(card, training_sets=sets)


def _csv(rows: Sequence[Cells]) -> str:
    ranged = {name for cells in rows for name, cell in cells.items() if isinstance(cell, Range)}
    rows = [
        dict(chain(*(_plain(name, cell, name in ranged) for name, cell in cells.items()))) for cells in rows
    ]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([list(cells) for cells in rows[:1]])
    for cells in rows:
        writer.writerow(f"{v:.6g}" if isinstance(v, float) else spreadsheet_safe(v) for v in cells.values())
    return text.getvalue()


def _plain(name: str, cell: Cell, is_ranged: bool) -> Iterable[tuple[str, Cell]]:
    """In a spreadsheet, a range is three numbers."""
    if not is_ranged:
        return [(name, cell)]
    ends = msgspec.structs.astuple(cell) if isinstance(cell, Range) else (None,) * 3
    return zip((name, f"{name}, low", f"{name}, high"), ends, strict=True)
