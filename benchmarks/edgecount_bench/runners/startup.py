"""Timing whole commands. Run as a script, since a child's peak memory starts at its parent's."""

import json
import os
import statistics
import subprocess
import sys
import time

RUNS = 9


def time_commands(commands: list[list[str]], runs: int = RUNS) -> list[tuple[float, float]]:
    """The median milliseconds and the peak megabytes of each command, run in turn."""
    done = subprocess.run(
        [sys.executable, "-I", __file__, json.dumps(commands), str(runs)], capture_output=True, check=True
    )
    return [(milliseconds, megabytes) for milliseconds, megabytes in json.loads(done.stdout)]


def _run(command: list[str]) -> tuple[float, float]:
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(1)
    return (time.perf_counter() - started) * 1000, usage.ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    rounds = [[_run(command) for command in json.loads(sys.argv[1])] for _ in range(int(sys.argv[2]))]
    by_command = zip(*rounds, strict=True)
    print(
        json.dumps(
            [(statistics.median(ms for ms, _ in runs), max(mb for _, mb in runs)) for runs in by_command]
        )
    )
