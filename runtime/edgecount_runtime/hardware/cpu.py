"""What this CPU is, and what runs fastest on it."""

import os
import platform
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from edgecount_runtime.model.card import Precision

LARGE_MACS = 20 * 10**9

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

    def preferences(self, macs: int) -> list[tuple[str, Precision]]:
        """Engines and precisions for a network of this size, in the order that `auto` tries them."""
        if self.machine not in ("aarch64", "arm64"):
            order: list[tuple[str, Precision]] = [("onnxruntime", "int8"), ("onnxruntime", "fp32")]
            # On a large network MNN's Winograd convolutions beat all but int8 with VNNI.
            has_vnni = bool({"avx512_vnni", "avx_vnni"} & self.features)
            order.insert(2 if macs < LARGE_MACS else int(has_vnni), ("mnn", "fp32"))
            return [*order, ("mnn", "int8")]
        if "asimddp" in self.features:
            return [("mnn", "int8"), ("onnxruntime", "int8"), ("mnn", "fp32"), ("onnxruntime", "fp32")]
        # Without dot-product instructions, as on an RK3399, int8 saves little or nothing.
        return [("mnn", "fp32"), ("onnxruntime", "int8"), ("onnxruntime", "fp32"), ("mnn", "int8")]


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
