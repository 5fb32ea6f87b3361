"""What this CPU is."""

import os
import platform
from collections import Counter
from pathlib import Path
from typing import NamedTuple

_ARM_PARTS = {"0xd03": "A53", "0xd05": "A55", "0xd08": "A72", "0xd09": "A73", "0xd0b": "A76"}


class Cpu(NamedTuple):
    machine: str
    name: str
    features: frozenset[str]
    board: tuple[str, ...] = ()
    """The device tree's names for the board and its chip. Containers hide them."""

    @classmethod
    def detect(cls, root: Path = Path("/")) -> "Cpu":
        lines = [line.partition(":") for line in read_text(root / "proc/cpuinfo").splitlines()]
        pairs = [(key.strip(), value.strip()) for key, _, value in lines]
        fields = dict(pairs)
        parts = Counter(_ARM_PARTS.get(value, value) for key, value in pairs if key == "CPU part")
        cores = " + ".join(f"{count}× {part}" for part, count in parts.items())
        return cls(
            "aarch64" if parts and "asimd" in fields.get("Features", "") else platform.machine(),
            f"Arm {cores}" if parts else fields.get("model name", platform.machine()),
            frozenset((fields.get("Features") or fields.get("flags", "")).split()),
            tuple(filter(None, read_text(root / "proc/device-tree/compatible").split("\0"))),
        )

    @property
    def is_rk3399(self) -> bool:
        if self.board:
            return any(name.startswith("rockchip,rk3399") for name in self.board)
        return self.name == "Arm 4× A53 + 2× A72"


def is_emulated() -> bool:
    """Whether QEMU is running this process, so that its times would mean nothing."""
    kernel = read_text(Path("/proc/sys/kernel/arch")) or platform.machine()
    on_x86 = read_text(Path("/sys/devices/system/cpu/modalias")).startswith("cpu:type:x86")
    return "QEMU_CPU" in os.environ or kernel != platform.machine() or (on_x86 and kernel == "aarch64")


def read_text(path: Path) -> str:
    """A kernel file's content, or nothing where this kernel or container lacks it."""
    try:
        return path.read_text(errors="replace").strip()
    except OSError:
        return ""
