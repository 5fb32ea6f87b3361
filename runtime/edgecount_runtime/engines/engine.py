"""What an engine is, and loading it."""

import ctypes
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines.forking import ReopenedAfterFork
from edgecount_runtime.errors import EngineError, ModelError, describe

OUTPUT = "output"
"""The name of every network's main output."""

Outputs = dict[str, NDArray[np.float32]]
Tensors = dict[str, NDArray[Any]]
"""The inputs or outputs of any graph, by name."""

_redirecting = threading.RLock()
# A child that was forked in the middle of it would print its results to standard error.
os.register_at_fork(
    before=_redirecting.acquire, after_in_parent=_redirecting.release, after_in_child=_redirecting.release
)


class Session(Protocol):
    """A loaded graph. Several threads may call it at once."""

    def __call__(self, pixels: NDArray[np.generic]) -> Outputs:
        """Run on one height × width × channels image, and return arrays that the caller owns, by name."""


class Engine(NamedTuple):
    name: str
    format: str
    """The suffix of its files, without the dot."""
    library: str
    """Its Python module. That is slow to import, so it is imported only for a session."""
    session: Callable[[Path, int, bool], Session]
    """Opens a file, by an ASCII path, with so many threads, and with or without the careful convolutions."""
    plain: Callable[[Path, int], Callable[[Tensors], Tensors]]
    """Opens a file that has no card, whatever it takes and gives, with so many threads."""
    has_careful_mode: bool = False
    """Its fastest convolutions round more than its others."""

    def load(self) -> str:
        """Import the library, and return its version."""
        try:
            with _stdout_to_stderr():
                library = importlib.import_module(self.library)
        except Exception as error:  # native libraries fail to load in many ways
            cure = "; set GLIBC_TUNABLES=glibc.rtld.execstack=2" if "executable stack" in str(error) else ""
            raise EngineError(f"{self.name} cannot load: {describe(error)}{cure}") from error
        return str(getattr(library, "__version__", None) or library.version())

    def open(self, path: Path, threads: int, *, careful: bool = False) -> Session:
        """A session on a model file, which also works in a forked child."""

        def open_session(file: Path) -> Session:
            with _stdout_to_stderr():
                return self.session(file, threads, careful)

        self.load()
        try:
            return ReopenedAfterFork(path, open_session)
        except Exception as error:  # MNN raises plain Exception
            raise ModelError(path, f"{self.name} cannot open it: {describe(error)}") from error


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
