"""An outside meter's timestamped CSV file, as USB meters and smart plugs export it."""

import csv
import math
import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from edgecount_bench.energy.trace import Trace
from edgecount_runtime.errors import InputError
from edgecount_runtime.tables import plain_number, possible_headers, refuse_thousands_comma

MAX_BYTES = 2**28
_TIME = {"time", "timestamp", "datetime", "date", "epoch", "unix"}
_UNIT = re.compile(r"\b(?:(m|milli|u|micro|k|kilo) ?)?(w|watts?|v|volts?|a|amps?|amperes?)\b")
_SCALES = {"": 1.0, "m": 1e-3, "milli": 1e-3, "u": 1e-6, "micro": 1e-6, "k": 1e3, "kilo": 1e3}
# By the first letter of the unit. Power is first, since "current power" is a power.
_QUANTITIES = {"w": {"power"}, "v": {"voltage", "vbus"}, "a": {"current", "ibus"}}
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
    for number, delimiter, names in possible_headers(lines):
        columns = [re.findall("[a-z]+", name.casefold().replace("μ", "u")) for name in names]
        time = [at for at, words in enumerate(columns) if _TIME.intersection(words)]
        found: dict[str, dict[int, float]] = {unit: {} for unit in _QUANTITIES}
        for at, words in enumerate(columns):
            if at not in time and (quantity := _quantity(words)):
                found[quantity[0]][at] = quantity[1]
        needed = [found["w"]] if found["w"] else [found["v"], found["a"]]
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


def _quantity(words: list[str]) -> tuple[str, float] | None:
    """What a column holds, and its unit's size. Without a unit in its name it is in W, V or A."""
    if _NOT_REAL_POWER.intersection(words):
        return None
    if units := _UNIT.findall(" ".join(words)):
        prefix, unit = units[-1]
        return unit[0], _SCALES[prefix]
    return next(((unit, 1.0) for unit, names in _QUANTITIES.items() if names.intersection(words)), None)


def _number(text: str, unit: float) -> float:
    if unit < 1:
        refuse_thousands_comma(text)
    return plain_number(text) * unit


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
