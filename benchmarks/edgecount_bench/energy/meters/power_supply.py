"""A discharging battery, or any other power supply that the user names."""

from pathlib import Path

from edgecount_bench.energy.meters import Sensor, number
from edgecount_runtime.hardware.cpu import read_text


class PowerSupply(Sensor):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_battery = read_text(folder / "type") == "Battery"
        self.name = f"power_supply {folder.name}"
        # Its driver divides the charge by the time left, every few seconds, which does not follow a load.
        if any("cw201" in name for name in (folder.name, read_text(folder / "device/name"))):
            self.doubt = "its gauge has no current sensor, and only estimates the current"

    def read(self) -> float:
        if self.doubt:
            raise ValueError(self.doubt)
        if self._is_battery and read_text(self._folder / "status") != "Discharging":
            raise ValueError(f"{self._folder.name} is not discharging, so its current is not the board's")
        if not (self._folder / "current_now").exists():
            return abs(number(self._folder / "power_now")) / 1e6
        # µA and µV. The current's sign depends on the driver.
        return abs(number(self._folder / "current_now")) * number(self._folder / "voltage_now") / 1e12


def find(argument: str, root: Path) -> PowerSupply | None:
    supplies = root / "sys/class/power_supply"
    if argument:
        return PowerSupply(supplies / argument)
    # A USB-C port reports the power that it agreed to, not what flows; a mouse has a battery too.
    for folder in sorted(supplies.glob("*")):
        kind, status, scope = (read_text(folder / name) for name in ("type", "status", "scope"))
        if (kind, status) == ("Battery", "Discharging") and scope != "Device":
            return PowerSupply(folder)
    return None
