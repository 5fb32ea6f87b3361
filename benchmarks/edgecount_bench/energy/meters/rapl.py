"""The energy counters of Intel and AMD CPU packages. Only root may read them."""

from pathlib import Path

from edgecount_bench.energy.meters import Sensor, number
from edgecount_runtime.hardware.cpu import read_text


class Rapl(Sensor):
    cumulative = True
    name = "RAPL, CPU packages only"

    def __init__(self, zones: list[Path]) -> None:
        self._ranges = {zone: number(zone / "max_energy_range_uj") for zone in zones}
        self._last = {zone: number(zone / "energy_uj") for zone in zones}
        self._microjoules = 0

    def read(self) -> float:
        now = {zone: number(zone / "energy_uj") for zone in self._ranges}
        # The remainder undoes a counter's wrap-around.
        self._microjoules += sum(
            (now[zone] - self._last[zone]) % limit for zone, limit in self._ranges.items()
        )
        self._last = now
        return self._microjoules / 1e6


def find(argument: str, root: Path) -> Rapl | None:
    # The `core` and `uncore` zones are parts of a package, and `psys` contains it.
    zones = sorted(root.glob("sys/class/powercap/intel-rapl:*"))
    packages = (
        [Path(argument)] if argument else [z for z in zones if read_text(z / "name").startswith("package")]
    )
    return Rapl(packages) if packages else None
