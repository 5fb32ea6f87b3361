"""`results.json`, and from it alone the Markdown, the CSV and the plot."""

import csv
import importlib.util
import io
import logging
import re
from pathlib import Path

import msgspec

from edgecount_bench.schema import Results
from edgecount_bench.tables import Cells, table
from edgecount_runtime.errors import printable
from edgecount_runtime.files import write_file
from edgecount_runtime.outputs.records import spreadsheet_safe

RESULTS_FILE = "results.json"
PREVIOUS_FILE = "results.previous.json"

_TITLES = {
    "speed": "edgecount beside the stock pipeline",
    "resolutions": "Cost by resolution (IA-DCCN, Table 5)",
    "networks": "MCNet beside other networks (MCNet, Tables V to VIII)",
}

log = logging.getLogger(__name__)


def keep_previous(out: Path) -> None:
    """The results that a run replaces must outlive it, if it is interrupted."""
    if (out / RESULTS_FILE).is_file() and not (out / PREVIOUS_FILE).exists():
        write_file(out / PREVIOUS_FILE, (out / RESULTS_FILE).read_bytes())


def write_tables(results: Results, out: Path) -> None:
    # A meter's command can hold a password, and results are made to be shared.
    plan = msgspec.structs.replace(results.plan, meter=results.plan.meter.partition(":")[0], truth={})
    stored = msgspec.json.encode(msgspec.structs.replace(results, plan=plan))
    write_file(out / RESULTS_FILE, msgspec.json.format(stored, indent=1) + b"\n")
    write_file(out / "results.md", markdown(results).encode())
    write_file(out / "results.csv", _csv(table(results)).encode())


def write_plot(results: Results, out: Path) -> None:
    path = out / "results.png"
    if importlib.util.find_spec("matplotlib"):
        from edgecount_bench.plot import plot

        plot(results, _TITLES[results.plan.table], path)
    else:
        path.unlink(missing_ok=True)  # it would be an earlier run's
        log.info(
            'no plot: run `pip install ".[plots]"` in the checkout, then `bench --from %s`',
            out / RESULTS_FILE,
        )


def markdown(results: Results) -> str:
    machine = results.machine
    kind = ", ".join([machine.architecture, *machine.extensions])
    facts = [f"{machine.cpu} ({kind})", *machine.board[:1], *filter(None, [machine.gpu])]
    if not results.emulated:
        facts.append(f"governor {', '.join(machine.governors) or 'not exposed'}")
    lines = [
        "**Emulated: no time or energy was measured, and instructions are not cycles.**" * results.emulated,
        "**Unfinished: the run was interrupted.**" * (not results.finished),
        f"Machine: {_escape('; '.join(facts))}",
        f"Versions: {', '.join(f'{name} {version}' for name, version in machine.versions.items())}",
        f"Date: {results.date}",
        f"Pictures: {_escape(results.plan.frames)}",
        f"Power meter: {_escape(results.meter) or 'none, so energy is not measured'}"
        * (not results.emulated),
        *map(_escape, results.notes),
    ]
    parts = [
        f"# {_TITLES[results.plan.table]}",
        "\n".join(f"- {line}" for line in lines if line),
        grid(table(results)),
    ]
    if results.startup:
        rows: list[Cells] = [
            {
                "model": start.model,
                "`edgecount predict`, one image, ms": start.predict_ms,
                "importing numpy, cv2 and the engine, ms": start.imports_ms,
                "engine": start.engine,
                "ratio": start.predict_ms / start.imports_ms,
                "peak MB": start.peak_mb,
            }
            for start in results.startup
        ]
        parts += ["## Start-up", grid(rows)]
    return "\n\n".join(parts) + "\n"


def grid(rows: list[Cells]) -> str:
    if not rows:
        return "No case has finished."
    lines = [list(rows[0]), *([_text(value) for value in cells.values()] for cells in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def _text(value: str | float | None) -> str:
    if value is None or isinstance(value, str):
        return _escape(value or "")
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _escape(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&])", r"\\\1", printable(text))


def _csv(rows: list[Cells]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([list(cells) for cells in rows[:1]])
    for cells in rows:
        writer.writerow(f"{v:.6g}" if isinstance(v, float) else spreadsheet_safe(v) for v in cells.values())
    return text.getvalue()
