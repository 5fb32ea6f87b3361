"""Listening in on a pipeline's calls to its engine."""

from typing import Any

from numpy.typing import NDArray

from edgecount_bench.runners.stock_networks import Network
from edgecount_runtime.engines import Outputs, Tensors

INPUT = ""
"""The name of a call's input among its outputs. No graph can give an output this name."""


class Tap:
    network: Network

    def __init__(self) -> None:
        self.reset(recording=False)

    def around(self, network: Network) -> "Tap":
        self.network = network
        return self

    def reset(self, *, recording: bool) -> None:
        self.fed = 0
        self.calls: list[Tensors] = []
        self._recording = recording

    def __call__(self, pixels: NDArray[Any]) -> Outputs:
        outputs = self.network(pixels)
        self.fed += pixels.size
        if self._recording:
            self.calls.append({name: array.copy() for name, array in (outputs | {INPUT: pixels}).items()})
        return outputs
