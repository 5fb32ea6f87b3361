"""Standard output and error, behind a queue, so that a slow reader or a full disk stops nothing."""

import io
import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable

from edgecount_runtime.errors import describe

MAX_WAITING = 1000

_RETRY_SECONDS = 0.5
_FINISH_SECONDS = 0.3

log = logging.getLogger(__name__)


class NonBlockingWriter(io.TextIOBase):
    """Each write is kept whole or dropped whole. When too many wait, the oldest goes."""

    def __init__(self, descriptor: int, name: str, on_hang_up: Callable[[], None] | None = None) -> None:
        self.dropped = 0
        self._descriptor, self._name, self._on_hang_up = descriptor, name, on_hang_up
        self._waiting: deque[str] = deque(maxlen=MAX_WAITING)
        self._changed = threading.Condition()
        self._writing = self._failing = False
        threading.Thread(target=self._write_forever, daemon=True).start()

    def write(self, text: str) -> int:
        with self._changed:
            full = len(self._waiting) == MAX_WAITING
            self.dropped += full
            first_loss = full and self.dropped == 1
            self._waiting.append(text)
            self._changed.notify_all()
        if first_loss:
            log.warning("%s does not keep up; its oldest lines are dropped", self._name)
        return len(text)

    def drain(self, timeout: float | None = None) -> bool:
        """Wait until all is written or writing fails, and say whether all is written."""
        with self._changed:
            self._changed.wait_for(lambda: self._failing or not (self._writing or self._waiting), timeout)
            return not (self._writing or self._waiting)

    def finish(self) -> None:
        """Give the last lines a moment to be written."""
        self.drain(_FINISH_SECONDS)

    def _write_forever(self) -> None:
        while True:
            with self._changed:
                self._writing = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._waiting)
                self._writing, rest = True, self._waiting.popleft().encode(errors="backslashreplace")
            while rest:
                try:
                    rest = rest[os.write(self._descriptor, rest) :]
                    self._failing = False
                except OSError as error:
                    self._fail(error)

    def _fail(self, error: OSError) -> None:
        if isinstance(error, BrokenPipeError) and self._on_hang_up:
            self._on_hang_up()
        elif not self._failing:
            log.warning("%s: %s", self._name, describe(error))
        with self._changed:
            self._failing = True
            self._changed.notify_all()
        time.sleep(_RETRY_SECONDS)
