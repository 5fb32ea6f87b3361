"""Which engine and precision run fastest on which CPU."""

from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.model.card import Precision

LARGE_MACS = 20 * 10**9


def preferences(cpu: Cpu, macs: int) -> list[tuple[str, Precision]]:
    """Engines and precisions for a network of this size, in the order that `auto` tries them."""
    if cpu.machine not in ("aarch64", "arm64"):
        order: list[tuple[str, Precision]] = [("onnxruntime", "int8"), ("onnxruntime", "fp32")]
        # On a large network MNN's Winograd convolutions beat all but int8 with VNNI.
        has_vnni = bool({"avx512_vnni", "avx_vnni"} & cpu.features)
        order.insert(2 if macs < LARGE_MACS else int(has_vnni), ("mnn", "fp32"))
        return [*order, ("mnn", "int8")]
    if "asimddp" in cpu.features:
        return [("mnn", "int8"), ("onnxruntime", "int8"), ("mnn", "fp32"), ("onnxruntime", "fp32")]
    # Without dot-product instructions, as on an RK3399, int8 saves little or nothing.
    return [("mnn", "fp32"), ("onnxruntime", "int8"), ("onnxruntime", "fp32"), ("mnn", "int8")]
