"""The fastest set-up that a benchmark found on this device, which `auto` then uses."""

import logging
import os
from itertools import product
from pathlib import Path
from typing import Literal

import msgspec

from edgecount_runtime.engines import ENGINES
from edgecount_runtime.errors import describe
from edgecount_runtime.files import write_file
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.model.card import PRECISIONS, Precision

Setup = tuple[str, Precision]
"""An engine and a precision."""

log = logging.getLogger(__name__)


class Tuning(msgspec.Struct, frozen=True):
    engine: str
    precision: Precision
    cores: str
    """The name of a core set."""
    compared: frozenset[Setup] = frozenset(product(ENGINES, PRECISIONS))
    """What it was timed against. It replaces no other set-up, since that might be faster."""

    @property
    def setup(self) -> Setup:
        return self.engine, self.precision

    def __str__(self) -> str:
        return f"{self.engine}, {self.precision}, cores: {self.cores}"


class _Saved(msgspec.Struct):
    version: Literal[1] = 1
    devices: dict[str, dict[str, Tuning]] = {}
    """By CPU, then model: an SD card or a home folder can move between devices."""


def autotune_path() -> Path:
    home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111 - never raises
    return Path(home, "edgecount", "auto.json")


def saved_tuning(cpu: Cpu, model: str) -> Tuning | None:
    return (_read() or _Saved()).devices.get(cpu.name, {}).get(model)


def save_tuning(cpu: Cpu, model: str, tuning: Tuning) -> None:
    if not (saved := _read()):  # a typo, or a later version: its other entries may be wanted
        kept = autotune_path().replace(autotune_path().with_name("auto.unread.json"))
        log.warning("it is kept as %s", kept)
        saved = _Saved()
    saved.devices.setdefault(cpu.name, {})[model] = tuning
    write_file(autotune_path(), msgspec.json.format(msgspec.json.encode(saved, order="deterministic")))


def _read() -> _Saved | None:
    try:
        return msgspec.json.decode(autotune_path().read_bytes(), type=_Saved)
    except (FileNotFoundError, NotADirectoryError):
        return _Saved()
    except (OSError, msgspec.DecodeError) as error:
        log.warning("%s is ignored: %s", autotune_path(), describe(error))
        return None
