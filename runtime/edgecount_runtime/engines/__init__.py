"""Inference engines, one file each. None is imported until it is needed."""

import ctypes
import importlib
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.errors import EngineError, ModelError, describe

ENGINE_OF_SUFFIX = {".onnx": "onnxruntime", ".mnn": "mnn"}
FORMATS = tuple(suffix.removeprefix(".") for suffix in ENGINE_OF_SUFFIX)
ENGINES = tuple(ENGINE_OF_SUFFIX.values())

_redirecting = threading.RLock()


class Session(Protocol):
    """A loaded graph. Several threads may call it at once."""

    def __call__(self, pixels: NDArray[np.generic]) -> NDArray[np.float32]:
        """Run on one height × width × channels image, and return an array that the caller owns."""


def import_engine(name: str) -> ModuleType:
    """The engine's module, which holds its `VERSION` and its `Session` class."""
    try:
        with _stdout_to_stderr():
            return importlib.import_module(f"{__name__}.{name}")
    except Exception as error:  # native libraries fail to load in many ways
        cure = "; set GLIBC_TUNABLES=glibc.rtld.execstack=2" if "executable stack" in str(error) else ""
        raise EngineError(f"{name} cannot load: {describe(error)}{cure}") from error


def open_session(engine: str, path: Path, threads: int, *, careful: bool = False) -> Session:
    module = import_engine(engine)
    try:
        with _stdout_to_stderr():
            session: Session = module.Session(path, threads, careful)
    except Exception as error:  # MNN raises plain Exception
        raise ModelError(path, f"{engine} cannot open it: {describe(error)}") from error
    return session


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """MNN prints from C as it loads, and standard output is for results."""
    flush_c_streams = ctypes.CDLL(None).fflush
    with _redirecting:
        if sys.stdout:
            sys.stdout.flush()
        flush_c_streams(None)
        stdout = os.dup(1)
        os.dup2(2, 1)
        try:
            yield
        finally:
            flush_c_streams(None)
            os.dup2(stdout, 1)
            os.close(stdout)
