"""Current monitors of the INA family, and any other hwmon input that the user names."""

import re
from pathlib import Path

from edgecount_bench.energy.meters import Sensor, number
from edgecount_runtime.hardware.cpu import read_text

DEFAULT_SHUNT = "10000"
"""In µΩ: what the drivers assume. A breakout board with the common 100 mΩ would read ten times high."""


class Hwmon(Sensor):
    """`powerN_input` is in µW. `currN_input` is in mA, beside `inN_input` in mV."""

    def __init__(self, path: Path) -> None:
        if not (channel := re.fullmatch(r"(?:power|curr)(\d+)_input", path.name)):
            raise ValueError(f"{path} is not a hwmon device, or its powerN_input or currN_input file")
        self._path = path
        self.name = f"hwmon {read_text(path.with_name('name'))} {path.name}"
        # An INA3221 has a shunt for each channel.
        for file, declared in (
            ("shunt_resistor", "shunt-resistor"),
            (f"shunt{channel[1]}_resistor", f"input@{int(channel[1]) - 1}/shunt-resistor-micro-ohms"),
        ):
            if (shunt := read_text(path.with_name(file))).isdecimal():
                self.name += f", for a shunt of {int(shunt) / 1000:g} mΩ"
            if shunt == DEFAULT_SHUNT and not (path.parent / "device/of_node" / declared).exists():
                self.doubt = (
                    f"that is the driver's guess. Write the real one, in µΩ, to {path.with_name(file)}, "
                    "or confirm it with --meter hwmon"
                )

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
