"""The header and the table of every Markdown report."""

import re
from collections.abc import Iterable, Mapping, Sequence

from edgecount_bench.schema import Machine, Range
from edgecount_runtime.errors import printable

Cell = str | float | Range | None
Cells = Mapping[str, Cell]
"""A table's row, by column name."""


def header(
    title: str,
    machine: Machine,
    date: str,
    facts: Iterable[str] = (),
    *,
    emulated: bool = False,
    finished: bool = True,
) -> str:
    """A report's title, where and when it was measured, and any further facts, as plain text each."""
    kind = ", ".join([machine.architecture, *machine.extensions])
    hardware = [f"{machine.cpu} ({kind})", *machine.board[:1], *filter(None, [machine.gpu])]
    lines = []
    if emulated:
        lines.append("**Emulated: no time or energy was measured, and instructions are not cycles.**")
    else:
        hardware.append(f"governor {', '.join(machine.governors) or 'not exposed'}")
    if not finished:
        lines.append("**Unfinished: the run was interrupted.**")
    versions = ", ".join(f"{name} {version}" for name, version in machine.versions.items())
    lines += map(
        _escape, [f"Machine: {'; '.join(hardware)}", f"Versions: {versions}", f"Date: {date}", *facts]
    )
    return f"# {title}\n\n" + "\n".join(f"- {line}" for line in lines)


def table(rows: Sequence[Cells]) -> str:
    """Aligned columns, with numbers to three digits. All rows have the same columns."""
    if not rows:
        return "No case has finished."
    lines = [list(rows[0]), *([text(value) for value in cells.values()] for cells in rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def page(*parts: str) -> str:
    return "\n\n".join(parts) + "\n"


def text(value: Cell) -> str:
    if isinstance(value, Range):
        # An estimate is good for two digits at most.
        return "{} ({}–{})".format(
            *(text(float(f"{end:.2g}")) for end in (value.value, value.low, value.high))
        )
    if value is None or isinstance(value, str):
        return _escape(value or "")
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _escape(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|&])", r"\\\1", printable(text))
