"""An RK3399's time and energy, estimated from instructions. docs/benchmarking.md has the method.

`python -m scenarios.estimates` fits these constants, and checks them on other networks.
"""

from typing import NamedTuple

from edgecount_bench.schema import ONE_LITTLE, Estimate, Range, Results, Row
from edgecount_runtime.hardware.cores import DEFAULT_CORES

MEMORY_MB_PER_MS = 4.1
"""The weights come from memory for each frame. sbc-bench's `memcpy` on a NanoPC-T4."""

# The kernel's energy model, from rk3399.dtsi: a coefficient × MHz × V², in µW.
_A72_WATTS = 436 * 1800 * 1.2**2 / 1e6
_A53_WATTS = 100 * 1416 * 1.125**2 / 1e6


class CoreSet(NamedTuple):
    name: str
    cores: int
    watts_each: float
    ms_per_million: float
    low: float
    high: float
    """With `low`, the factors that take an estimate past every published time."""

    def ms(self, instructions: float, weights: float = 0) -> Range:
        value = self.ms_per_million * instructions / 1e6 + 4 * weights / 1e6 / MEMORY_MB_PER_MS
        return Range(value, self.low * value, self.high * value)

    def estimate(self, instructions: float, weights: float) -> Estimate:
        ms, watts = self.ms(instructions, weights), self.cores * self.watts_each
        fps = Range(1000 / ms.value, 1000 / ms.high, 1000 / ms.low)
        return Estimate(ms, fps, Range(watts * ms.value, watts * ms.low, watts * ms.high))


CORE_SETS = {
    "one": CoreSet("one A72", 1, _A72_WATTS, 0.692, 0.75, 1.45),
    "big": CoreSet("two A72", 2, _A72_WATTS, 0.414, 0.65, 1.6),
    ONE_LITTLE: CoreSet("one A53", 1, _A53_WATTS, 1.355, 0.8, 1.65),
    "little": CoreSet("four A53", 4, _A53_WATTS, 0.448, 0.8, 1.8),
}

INSTRUCTIONS_PER_MAC = {
    "mcnet": 0.229,
    "mcnet-plain": 0.224,
    "litecount": 0.178,
    "squeezenet": 0.209,
    "mobilenet": 0.305,
    "alexnet": 0.182,
    "googlenet": 0.222,
    "resnet34": 0.176,
}
"""On MNN in fp32, from the emulated results. A board cannot count its own. hog-svm's is not constant."""


def add_estimates(results: Results) -> None:
    """Fill in the rows for which the method has evidence: fp32, emulated or on an RK3399."""
    for row in results.rows:
        if row.failed or row.case.variant.precision != "fp32":
            continue
        weights = results.plan.model(row.case.variant.model).parameters
        if row.instructions:
            counted = sum(row.instructions.values()) - row.instructions["decode"]
            row.estimates = {name: cores.estimate(counted, weights) for name, cores in CORE_SETS.items()}
        elif (name := _core_set(row, results)) and (scaled := scaled_instructions(row, results)):
            row.estimates = {name: CORE_SETS[name].estimate(scaled, weights)}


def scaled_instructions(row: Row, results: Results) -> float | None:
    """For a network that was counted under emulation, by how much it was fed here."""
    variant = row.case.variant
    if not row.fed or variant.engine != "mnn" or variant.model not in INSTRUCTIONS_PER_MAC:
        return None
    card = results.plan.cards[variant.model]
    inputs = row.fed / (card.input.width * card.input.height * card.input.channels)
    return INSTRUCTIONS_PER_MAC[variant.model] * card.macs * inputs


def _core_set(row: Row, results: Results) -> str | None:
    """Where the process is kept to one cluster, the sets' names do not tell which."""
    name = "big" if row.case.cores == DEFAULT_CORES else row.case.cores
    is_known = results.machine.is_rk3399 and results.machine.little_cores and name in CORE_SETS
    return name if is_known and len(row.cpus) == CORE_SETS[name].cores else None
