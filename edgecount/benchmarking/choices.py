"""The options of `bench`, and the rules among them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edgecount_bench.schema import Table
from edgecount_runtime.hardware.cores import CORE_SETS, DEFAULT_CORES
from edgecount_runtime.hardware.cpu import Cpu, is_emulated


@dataclass(frozen=True)
class Choices:
    device: str
    table: Table | None
    models: tuple[str, ...]
    config: Path | None
    ssh: str | None
    ssh_options: tuple[str, ...]
    remote_command: str
    data: Path | None
    inputs: Path | None
    size: tuple[int, int] | None
    pictures: int | None
    cores: tuple[str, ...]
    seconds: float
    meter: str
    save: bool

    def conflict(self) -> str | None:
        """Why these options do not go together, if they do not."""
        if self.data and self.inputs:
            return "give --data or --input, not both"
        if self.config and (self.table or self.data or self.cores or self.save or self.device == "cuda"):
            return "--config goes with none of --table, --data, --cores, --save and --device cuda"
        if self.config and len(self.models) > 1:
            return "a site has one model"
        if self.device == "cuda" and (self.ssh or self.save):
            return "--device cuda goes with neither --ssh nor --save"
        if self.save and self.tables != ["speed"]:
            return "--save needs the speed table, which tries every engine and precision"
        if self.emulated and (self.save or self.cores or self.meter not in ("auto", "none")):
            return "--save, --cores and --meter need a real RK3399, and this is none; add --ssh USER@HOST"
        return None

    @cached_property
    def emulated(self) -> bool:
        return self.device == "rk3399" and not self.ssh and (not Cpu.detect().is_rk3399 or is_emulated())

    @property
    def tables(self) -> list[Table]:
        if self.table or self.config:
            return [self.table or "site"]
        # A GPU has no stock pipeline to compare with; the papers have these two tables for it.
        return ["resolutions", "networks"] if self.device == "cuda" else ["speed"]

    def core_sets(self, table: Table) -> list[str]:
        if self.save:  # what is saved must have been timed beside the cores that `auto` uses
            return [*(self.cores or CORE_SETS), DEFAULT_CORES]
        if self.device == "rk3399" and not self.emulated:
            return list(self.cores or (CORE_SETS if table == "speed" else ["big"]))
        return list(self.cores or ["one"])
