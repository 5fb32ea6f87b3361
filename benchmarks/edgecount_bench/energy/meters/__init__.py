"""Power meters, one file each."""

import importlib
import logging
from pathlib import Path
from typing import Protocol, cast

from edgecount_runtime.errors import EdgecountError, describe

SENSORS = ("hwmon", "power_supply", "rapl")
"""What `auto` looks for, in order."""
KINDS = (*SENSORS, "nvml", "command")

log = logging.getLogger(__name__)


class Meter(Protocol):
    name: str
    """What it measures, for the report."""
    interval: float
    """Seconds between readings."""
    cumulative: bool
    doubt: str
    """Why its readings may be wrong, if they may. Such a meter is used only when it is named."""

    def read(self) -> float:
        """Watts or, if `cumulative`, joules so far. Raises OSError or ValueError without a reading."""

    def close(self) -> None: ...


class Sensor:
    """The usual traits of a meter that the kernel provides."""

    interval = 0.01
    cumulative = False
    doubt = ""

    def close(self) -> None:
        """It holds nothing open."""


def open_meter(spec: str, root: Path = Path("/")) -> Meter | None:
    """`KIND` or `KIND:ARGUMENT`. `auto` gives the first sensor that answers, if any does."""
    kind, _, argument = spec.partition(":")
    for candidate in SENSORS if kind == "auto" else [kind]:
        meter: Meter | None = None
        try:
            meter = cast(
                Meter | None, importlib.import_module(f"{__name__}.{candidate}").find(argument, root)
            )
            if meter and meter.doubt and kind == "auto":
                log.warning("%s is not used: %s", meter.name, meter.doubt)
            elif meter:
                meter.read()
                return meter
            cause = "there is none on this machine"
        except (OSError, ValueError) as error:
            cause = describe(error)
            if meter:
                meter.close()
        if kind != "auto":
            raise EdgecountError(f"the {kind} meter cannot be read: {cause}")
    return None


def number(path: Path) -> int:
    return int(path.read_text())
