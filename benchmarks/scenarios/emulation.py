"""Running one of the scenarios' files in the arm64 image, where it can count its instructions."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import edgecount_runtime
from edgecount_bench.runners import qemu


def run_emulated(file: str, *arguments: object) -> Any:
    """The JSON that it writes to its first argument. It gets the image's libraries and this tree's code."""
    with tempfile.TemporaryDirectory() as scratch:
        qemu.unpack_image(qemu.require_tools(), root := Path(scratch))
        env, packages = qemu.environment(root), [Path(edgecount_runtime.__file__), Path(__file__)]
        env["PYTHONPATH"] = ":".join([*(str(one.parents[1]) for one in packages), env["PYTHONPATH"]])
        command = [*qemu.counting_python(root), file, *map(str, (root / "counts.json", *arguments))]
        subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
        return json.loads((root / "counts.json").read_text())
