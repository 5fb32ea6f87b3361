"""An outside meter's timestamped CSV file, as USB meters and smart plugs export it."""

import csv
import math
import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from edgecount_bench.energy import Trace
from edgecount_runtime.errors import InputError

MAX_BYTES = 2**28
_MAX_TITLE_LINES = 50
_TIME = {"time", "timestamp", "datetime", "date", "epoch", "unix"}
# By quantity: the words that name it, and its units.
_QUANTITIES = {
    "power": ({"power", "watt", "watts"}, {"w": 1.0, "mw": 1e-3, "uw": 1e-6, "kw": 1e3}),
    "voltage": ({"voltage", "volt", "volts", "vbus"}, {"v": 1.0, "mv": 1e-3, "uv": 1e-6}),
    "current": ({"current", "amp", "amps", "ibus"}, {"a": 1.0, "ma": 1e-3, "ua": 1e-6}),
}
_NOT_REAL_POWER = {"factor", "apparent", "reactive", "wh", "kwh", "mwh", "mah"}


class _Layout(NamedTuple):
    line: int
    delimiter: str
    width: int
    time: list[int]
    """One column, or a date's and a time's."""
    factors: dict[int, float]
    """The columns whose product is watts, with their units."""


def read_power_log(path: Path) -> Trace:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(path, "is past the limit of 256 MB")
        lines = path.read_text("utf-8-sig", errors="replace").splitlines(keepends=True)
    except OSError as error:
        raise InputError(path, error) from error
    layout = _find_header(lines, path)
    readings: dict[float, list[float]] = {}
    rows = csv.reader(lines[layout.line + 1 :], delimiter=layout.delimiter, skipinitialspace=True)
    try:
        for row in rows:
            cells = [cell.strip() for cell in row] + [""] * layout.width
            if any(cells[layout.width :]):
                raise ValueError("it has more cells than the header")
            if all(cells[column] for column in layout.factors):  # else the meter gave no reading
                watts = math.prod(_number(cells[column], unit) for column, unit in layout.factors.items())
                moment = _seconds(" ".join(cells[column] for column in layout.time))
                readings.setdefault(moment, []).append(abs(watts))
    except (ValueError, csv.Error) as error:
        # A meter that is still logging may be in the middle of its last line.
        if layout.line + 1 + rows.line_num < len(lines) or lines[-1].endswith("\n"):
            raise InputError(path, f"line {layout.line + 1 + rows.line_num}: {error}") from error
    if not readings:
        raise InputError(path, "has no readings")
    times = sorted(readings)
    return Trace(False, times, [sum(readings[moment]) / len(readings[moment]) for moment in times])


def _find_header(lines: list[str], path: Path) -> _Layout:
    for number, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for delimiter in ",;\t|":
            names = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])
            columns = [re.findall("[a-z]+", name.lower().replace("µ", "u")) for name in names]
            time = [at for at, words in enumerate(columns) if _TIME.intersection(words)]
            found = {quantity: _columns_of(quantity, columns, time) for quantity in _QUANTITIES}
            needed = [found["power"]] if found["power"] else [found["voltage"], found["current"]]
            if not time or not all(needed):
                continue
            split_time = [at for word in ("date", "time") for at in time if columns[at] == [word]]
            time = split_time if len(split_time) == 2 else time
            for choices in *needed, *([] if time is split_time else [time]):
                if len(choices) > 1:
                    raise InputError(
                        path, f"could mean {' or '.join(repr(names[at]) for at in choices)}; keep one"
                    )
            return _Layout(number, delimiter, len(names), time, dict(next(iter(c.items())) for c in needed))
    raise InputError(path, "needs a header in UTF-8 with a time, and power or both voltage and current")


def _columns_of(quantity: str, columns: list[list[str]], time: list[int]) -> dict[int, float]:
    """A column's unit is in its name, as in `Power (mW)`; without one it is W, V or A."""
    names, units = _QUANTITIES[quantity]
    others = {unit for name, (_, known) in _QUANTITIES.items() if name != quantity for unit in known}
    return {
        at: units.get(words[-1], 1.0)
        for at, words in enumerate(columns)
        if words and at not in time and words[-1] not in others and _NOT_REAL_POWER.isdisjoint(words)
        if words[-1] in units or names.intersection(words)
    }


def _number(text: str, unit: float) -> float:
    if unit < 1 and re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{text!r} could have a decimal or a thousands comma; write it without a comma")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{text!r} is not a plain number")
    return value * unit


def _seconds(text: str) -> float:
    """Unix time in seconds or milliseconds, or ISO 8601, which without an offset is local time."""
    if re.fullmatch(r"\d{10}(\d{3})?([.,]\d+)?", text):
        value = float(text.replace(",", "."))
        return value / 1000 if value > 1e11 else value
    try:
        if ":" in text:
            return datetime.fromisoformat(text.replace("/", "-")).timestamp()
    except ValueError:
        pass
    raise ValueError(f"{text!r} is not a Unix time, or a date and time like 2027-01-31 14:05:09")
