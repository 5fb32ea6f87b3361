"""An NVIDIA GPU's own power reading, which recent GPUs average over a second."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pynvml

from edgecount_bench.energy.meters import Sensor


class Nvml(Sensor):
    def __init__(self, gpu: str) -> None:
        with _as_os_error():
            pynvml.nvmlInit()
            if gpu.isdecimal():
                self._handle = pynvml.nvmlDeviceGetHandleByIndex(int(gpu))
            else:
                self._handle = pynvml.nvmlDeviceGetHandleByUUID(gpu)
            self.name = f"NVML {pynvml.nvmlDeviceGetName(self._handle)}, the GPU only"

    def read(self) -> float:
        with _as_os_error():
            return float(pynvml.nvmlDeviceGetPowerUsage(self._handle)) / 1000

    def close(self) -> None:
        pynvml.nvmlShutdown()


def find(argument: str, root: Path) -> Nvml:
    """`argument` is a GPU's index or UUID."""
    return Nvml(argument or "0")


@contextmanager
def _as_os_error() -> Iterator[None]:
    try:
        yield
    except pynvml.NVMLError as error:
        raise OSError(str(error)) from error
