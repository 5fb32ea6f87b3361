"""An outside meter behind a command that prints watts: once, or a line at a time for as long as it runs."""

import math
import os
import select
import shlex
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

TIMEOUT_SECONDS = 30


class Command:
    interval = 0.0  # the command sets the pace
    cumulative = False
    doubt = ""

    def __init__(self, arguments: list[str]) -> None:
        self._arguments = arguments
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self.name = f"command {Path(arguments[0]).name}"  # its arguments may hold a password

    def read(self) -> float:
        line = self._line() or self._line()  # the first may only find that the last run has ended
        try:
            watts = float(line.decode().strip().removesuffix("W"))
        except ValueError:
            watts = math.nan
        if not 0 <= watts < math.inf:
            raise ValueError(
                f"it printed {line.strip()[:40].decode(errors='replace')!r}, not a number of watts"
            )
        return watts

    def close(self) -> None:
        self._closed = True
        self._stop()

    def _line(self) -> bytes:
        if self._closed:
            raise OSError("it is closed")
        self._process = process = self._process or subprocess.Popen(
            self._arguments,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert process.stdout
        answered = select.select([process.stdout], [], [], TIMEOUT_SECONDS)[0]
        if not (line := process.stdout.readline(1024) if answered else b""):
            self._stop()
        if not answered:
            raise OSError(f"it printed nothing for {TIMEOUT_SECONDS} s")
        return line

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            with process, suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # with whatever it started


def find(argument: str, root: Path) -> Command:
    if not (arguments := shlex.split(argument)):
        raise ValueError("name one, as in command:./read-watts")
    return Command(arguments)
