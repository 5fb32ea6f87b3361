"""Sessions that go on working after a fork, as `multiprocessing` makes one."""

import ctypes
import os
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

Answer = TypeVar("Answer")
Run = Callable[[NDArray[Any]], Answer]


class ReopenedAfterFork(Generic[Answer]):
    """A fork copies an engine's locks and pools but not its threads, so a child opens the file again."""

    def __init__(self, path: Path, open_session: Callable[[Path], Run[Answer]]) -> None:
        # The file stays open: by then it may have been replaced, or the current folder changed.
        descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, descriptor)
        self._file, self._open_session = Path(f"/dev/fd/{descriptor}"), open_session
        self._run: Run[Answer] | None = open_session(self._file)
        _sessions.add(self)

    def __call__(self, pixels: NDArray[Any]) -> Answer:
        if self._run is None:
            self._run = self._open_session(self._file)
        return self._run(pixels)

    def abandon(self) -> None:
        """Drop the parent's session without ever freeing it, which would wait for the missing threads."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._run))
        self._run = None


_sessions: weakref.WeakSet[ReopenedAfterFork[Any]] = weakref.WeakSet()


def _abandon_all() -> None:
    for session in _sessions:
        session.abandon()


os.register_at_fork(after_in_child=_abandon_all)
