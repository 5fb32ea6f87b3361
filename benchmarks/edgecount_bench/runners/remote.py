"""Running a plan on another machine, through the user's own `ssh`.

The plan's folder goes to the remote command's standard input as a tar stream, and the results so far
come back as one line after each group. So a container serves as well as an installed edgecount.
"""

import shlex
import shutil
import subprocess
import tarfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import BinaryIO

import msgspec

from edgecount_bench.schema import Plan, Results
from edgecount_runtime.errors import EdgecountError

PLAN_FILE = "plan.json"
SERVE = "bench-serve"
_SSH_FAILED = 255


class Remote:
    def __init__(self, target: str, options: Sequence[str], command: str) -> None:
        """`command` starts edgecount in the remote machine's shell."""
        flags = [
            flag
            for option in (*options, "ConnectTimeout=15", "ServerAliveInterval=15")
            for flag in ("-o", option)
        ]
        self._target, self._command = target, command
        self._ssh = ["ssh", "-T", *flags, "--", target]

    def check(self) -> None:
        if not shutil.which("ssh"):
            raise EdgecountError("ssh is not installed; on Debian, run `sudo apt-get install openssh-client`")
        done = subprocess.run(
            [*self._ssh, f"{self._command} --version"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode == _SSH_FAILED:
            raise EdgecountError(
                f"{self._target}: {done.stderr.strip().rpartition(chr(10))[2] or 'ssh failed'}"
            )
        ours = metadata.version("edgecount")
        if done.returncode or done.stdout.split()[-1:] != [ours]:
            raise EdgecountError(
                f"{self._target}: {shlex.quote(self._command)} does not start edgecount {ours} there. "
                "Copy the checkout over, run `python3 -m venv ~/ec && ~/ec/bin/pip install .` in it, and add "
                "`--remote-command '~/ec/bin/edgecount'`; or use the image (docs/boards.md)"
            )

    def run(self, plan: Plan, folder: Path) -> Iterator[Results]:
        (folder / PLAN_FILE).write_bytes(msgspec.json.encode(plan))
        command = [*self._ssh, f"{self._command} {SERVE}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as ssh:
            assert ssh.stdin
            assert ssh.stdout
            try:
                # If the remote machine stops reading, it has said why on standard error.
                with (
                    suppress(BrokenPipeError),
                    ssh.stdin,
                    tarfile.open(fileobj=ssh.stdin, mode="w|") as archive,
                ):
                    archive.add(folder, ".")
                for line in ssh.stdout:
                    # A login script may print too, and a lost connection can cut a line short.
                    if line.startswith(b'{"version"') and line.endswith(b"\n"):
                        yield msgspec.json.decode(line, type=Results)
                ssh.wait()
            finally:
                ssh.terminate()
        if ssh.returncode:
            raise EdgecountError(f"{self._target}: the benchmark stopped early (status {ssh.returncode})")


def receive(stream: BinaryIO, folder: Path) -> Plan:
    """The remote machine: unpack what `Remote.run` sent."""
    try:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            # Debian 12's Python has no extraction filters, so only plain files are taken, by hand.
            for member in archive:
                path = (folder / member.name).resolve()
                if (
                    member.isfile()
                    and path.is_relative_to(folder.resolve())
                    and (source := archive.extractfile(member))
                ):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("wb") as file:
                        shutil.copyfileobj(source, file)
        return msgspec.json.decode((folder / PLAN_FILE).read_bytes(), type=Plan)
    except (tarfile.TarError, msgspec.DecodeError) as error:
        raise EdgecountError(f"the plan did not arrive whole: {error}") from error
