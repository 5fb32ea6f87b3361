"""MNN, through its session API: the module API does not keep to a thread count."""

import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines.engine import Engine, Outputs, Tensors
from edgecount_runtime.errors import EngineError

_SMALL_WINOGRAD_TILES = (3, 1)  # WINOGRAD_MEMORY_LEVEL in MNN's Interpreter.hpp, and its value
_EVEN_SHARES = (6, 100)  # CPU_LITTLECORE_DECREASE_RATE, and its value

_pool_owner: int | None = None
"""The process that started MNN's worker threads."""


class MnnSession:
    def __init__(self, path: Path, threads: int, careful: bool) -> None:
        self._lock = threading.Lock()  # a session has one set of buffers
        self._interpreter, self._session = _open(path, threads, careful)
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
            _run(self._interpreter, self._session)
            for name, output in self._outputs.items():
                output.copyToHostTensor(self._results[name])
            return {name: np.array(result.getNumpyData()) for name, result in self._results.items()}

    def _make_buffers(self) -> None:
        _, channels, height, width = self._input.getShape()
        self._size = height, width
        # Copying through host tensors converts to and from MNN's packed layout.
        self._pixels = _host_tensor((1, height, width, channels), channels_last=True)
        self._results = {name: _host_tensor(output.getShape()) for name, output in self._outputs.items()}


class PlainSession:
    def __init__(self, path: Path, threads: int) -> None:
        self._interpreter, self._session = _open(path, threads, careful=False)
        self._inputs = self._interpreter.getSessionInputAll(self._session)
        self._outputs = self._interpreter.getSessionOutputAll(self._session)
        self._buffers = {name: _host_like(tensor) for name, tensor in (self._inputs | self._outputs).items()}

    def __call__(self, inputs: Tensors) -> Tensors:
        for name, tensor in self._inputs.items():
            self._buffers[name].getNumpyData()[...] = inputs[name]
            tensor.copyFrom(self._buffers[name])
        _run(self._interpreter, self._session)
        for name, tensor in self._outputs.items():
            tensor.copyToHostTensor(self._buffers[name])
        return {name: np.array(self._buffers[name].getNumpyData()) for name in self._outputs}


def _open(path: Path, threads: int, careful: bool) -> tuple[Any, Any]:
    import MNN

    interpreter = MNN.Interpreter(str(path))
    # MNN takes its first threads for big cores and gives the rest less work, wherever they are pinned.
    interpreter.setSessionHint(*_EVEN_SHARES)
    if careful:
        interpreter.setSessionHint(*_SMALL_WINOGRAD_TILES)
    return interpreter, interpreter.createSession({"numThread": _usable_threads(threads)})


def _run(interpreter: Any, session: Any) -> None:
    if status := interpreter.runSession(session):
        raise EngineError(f"MNN failed with code {status}")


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


def _host_like(tensor: Any) -> Any:
    import MNN

    return MNN.Tensor(tensor, MNN.Tensor_DimensionType_Caffe)


ENGINE = Engine("mnn", "mnn", "MNN", MnnSession, PlainSession, has_careful_mode=True)
