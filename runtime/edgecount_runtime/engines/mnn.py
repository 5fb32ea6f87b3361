"""MNN, through its session API: the module API does not keep to a thread count."""

import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines.engine import Engine, Outputs
from edgecount_runtime.errors import EngineError

_SMALL_WINOGRAD_TILES = (3, 1)  # WINOGRAD_MEMORY_LEVEL in MNN's Interpreter.hpp, and its value

_pool_owner: int | None = None
"""The process that started MNN's worker threads."""


class MnnSession:
    def __init__(self, path: Path, threads: int, careful: bool) -> None:
        import MNN

        self._lock = threading.Lock()  # a session has one set of buffers
        self._interpreter = MNN.Interpreter(str(path))
        if careful:
            self._interpreter.setSessionHint(*_SMALL_WINOGRAD_TILES)
        self._session = self._interpreter.createSession({"numThread": _usable_threads(threads)})
        self._input = self._interpreter.getSessionInput(self._session)
        self._outputs = self._interpreter.getSessionOutputAll(self._session)
        self._make_buffers()

    def __call__(self, pixels: NDArray[Any]) -> Outputs:
        with self._lock:
            if pixels.shape[:2] != self._size:
                self._interpreter.resizeTensor(self._input, (1, pixels.shape[2], *pixels.shape[:2]))
                self._interpreter.resizeSession(self._session)
                self._make_buffers()
            self._pixels.getNumpyData()[0] = pixels
            self._input.copyFrom(self._pixels)
            if status := self._interpreter.runSession(self._session):
                raise EngineError(f"MNN failed with code {status}")
            for name, output in self._outputs.items():
                output.copyToHostTensor(self._results[name])
            return {name: np.array(result.getNumpyData()) for name, result in self._results.items()}

    def _make_buffers(self) -> None:
        _, channels, height, width = self._input.getShape()
        self._size = height, width
        # Copying through host tensors converts to and from MNN's packed layout.
        self._pixels = _host_tensor((1, height, width, channels), channels_last=True)
        self._results = {name: _host_tensor(output.getShape()) for name, output in self._outputs.items()}


def _usable_threads(wanted: int) -> int:
    """MNN starts one pool of workers and never another. A forked child would wait for them for ever."""
    global _pool_owner
    if wanted > 1 and _pool_owner is None:
        _pool_owner = os.getpid()
    return wanted if _pool_owner == os.getpid() else 1


def _host_tensor(shape: tuple[int, ...], *, channels_last: bool = False) -> Any:
    import MNN

    layout = MNN.Tensor_DimensionType_Tensorflow if channels_last else MNN.Tensor_DimensionType_Caffe
    return MNN.Tensor(shape, MNN.Halide_Type_Float, np.zeros(shape, np.float32), layout)


ENGINE = Engine("mnn", "mnn", "MNN", MnnSession, has_careful_mode=True)
