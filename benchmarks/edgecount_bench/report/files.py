"""`results.json`, and from it alone the Markdown, the CSV and the plot."""

import csv
import importlib.util
import io
import logging
from collections.abc import Sequence
from pathlib import Path

import msgspec

from edgecount_bench.report.columns import case_rows, startup_rows
from edgecount_bench.report.markdown import Cells, header, page, table
from edgecount_bench.schema import Results
from edgecount_runtime.files import write_file
from edgecount_runtime.model.card import Card
from edgecount_runtime.outputs.records import spreadsheet_safe

RESULTS_FILE = "results.json"

_TITLES = {
    "speed": "edgecount beside the stock pipeline",
    "resolutions": "Cost by resolution (IA-DCCN, Table 5)",
    "networks": "MCNet beside other networks (MCNet, Tables V to VIII)",
}

log = logging.getLogger(__name__)


def write_tables(results: Results, out: Path) -> None:
    # A meter's command can hold a password, and results are made to be shared.
    meter = results.plan.meter.partition(":")[0]
    cards = {name: _without_frame_ids(card) for name, card in results.plan.cards.items()}
    plan = msgspec.structs.replace(results.plan, meter=meter, cards=cards, truth={})
    stored = msgspec.json.encode(msgspec.structs.replace(results, plan=plan))
    write_file(out / RESULTS_FILE, msgspec.json.format(stored, indent=1) + b"\n")
    write_file(out / "results.md", markdown(results).encode())
    write_file(out / "results.csv", _csv(case_rows(results)).encode())


def write_plot(results: Results, out: Path) -> None:
    path = out / "results.png"
    if importlib.util.find_spec("matplotlib"):
        from edgecount_bench.report.plot import plot

        plot(results, _TITLES[results.plan.table], path)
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
    top = header(
        _TITLES[results.plan.table],
        results.machine,
        results.date,
        facts + results.notes,
        emulated=results.emulated,
        finished=results.finished,
    )
    startup = ["## Start-up", table(startup_rows(results))] if results.startup else []
    return page(top, table(case_rows(results)), *startup)


def _without_frame_ids(card: Card) -> Card:
    """They would be most of the file."""
    sets = tuple(msgspec.structs.replace(learnt, frame_ids=b"") for learnt in card.training_sets)
    return msgspec.structs.replace(card, training_sets=sets)


def _csv(rows: Sequence[Cells]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([list(cells) for cells in rows[:1]])
    for cells in rows:
        writer.writerow(f"{v:.6g}" if isinstance(v, float) else spreadsheet_safe(v) for v in cells.values())
    return text.getvalue()
