"""Current monitors of the INA family, and any other hwmon input that the user names."""

import re
from pathlib import Path

from edgecount_bench.energy.meters import Sensor, number
from edgecount_runtime.hardware.cpu import read_text


class Hwmon(Sensor):
    """`powerN_input` is in µW. `currN_input` is in mA, beside `inN_input` in mV."""

    def __init__(self, path: Path) -> None:
        if not re.fullmatch(r"(power|curr)\d+_input", path.name):
            raise ValueError(f"{path} is not a hwmon device, or its powerN_input or currN_input file")
        self._path = path
        self.name = f"hwmon {read_text(path.with_name('name'))} {path.name}"

    def read(self) -> float:
        if self._path.name.startswith("power"):
            return number(self._path) / 1e6
        return (
            abs(number(self._path))
            * number(self._path.with_name(self._path.name.replace("curr", "in")))
            / 1e6
        )


def find(argument: str, root: Path) -> Hwmon | None:
    # Other chips with a power input measure something else, such as a graphics card.
    chips = [
        chip for chip in sorted(root.glob("sys/class/hwmon/*")) if read_text(chip / "name").startswith("ina")
    ]
    path = Path(argument) if argument else next(iter(chips), None)
    if path and path.is_dir():
        # An INA3221's other channels may be parts of the first, so they are not added.
        path /= "power1_input" if (path / "power1_input").exists() else "curr1_input"
    return Hwmon(path) if path else None
