"""Starting a worker and talking to it."""

import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from edgecount_bench.runners.worker import Job, Reply, Request

TIMEOUT_SECONDS = 900
"""How long past its own time a request may take before the case counts as hung."""


class CaseFailedError(Exception):
    """Why a worker gave no answer."""


class Worker:
    def __init__(
        self,
        job: Job,
        folder: Path,
        python: Sequence[str] = (sys.executable,),
        env: Mapping[str, str] | None = None,
    ) -> None:
        # Sent with the first request: a card can be too long for a command line.
        self._unsent = msgspec.json.encode(job) + b"\n"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed in close()
        self._process = subprocess.Popen(
            [*python, "-m", "edgecount_bench.runners.worker"],
            cwd=folder,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
        )

    def ask(self, request: Request) -> Reply:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        with suppress(BrokenPipeError):
            requests.write(self._unsent + msgspec.json.encode(request) + b"\n")
        self._unsent = b""
        answer = bytearray()
        while not answer.endswith(b"\n"):
            if not select.select([replies], [], [], request.seconds + TIMEOUT_SECONDS)[0]:
                raise CaseFailedError(f"no answer in {TIMEOUT_SECONDS} s")
            if not (part := replies.read(1 << 16)):
                raise CaseFailedError(self._why_it_ended())
            answer += part
        return msgspec.json.decode(answer, type=Reply)

    def close(self) -> None:
        if not self._log.closed:
            with self._process, self._log:
                self._process.kill()

    def _why_it_ended(self) -> str:
        status = self._process.wait()
        if status == -signal.SIGKILL:
            return "killed, most likely for lack of memory"
        if status < 0:
            return f"crashed: {signal.strsignal(-status)}"
        self._log.seek(0)
        last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        if "MemoryError" in last_line or "bad_alloc" in last_line:
            return "out of memory"
        return f"failed: {last_line.partition('Error: ')[2] or last_line}"
