"""The arm64 image's files, and the command that runs its Python under QEMU."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import edgecount_bench
import edgecount_runtime
from edgecount_bench.runners.worker import CLOCK_OFFSET
from edgecount_runtime.errors import EdgecountError, describe

IMAGE = "localhost/edgecount:arm64"
CPU, CPU_PART = "cortex-a72", "0xd08"
SITE_PACKAGES = "usr/local/lib/python3.11/dist-packages"

_GET_QEMU = "sudo apt-get install qemu-user gcc libc6-dev"
_GET_IMAGE = "sudo apt-get install podman buildah mmdebstrap && make image"


def container_tool() -> str | None:
    """Whichever of podman and docker holds the image."""
    for tool in filter(shutil.which, ("podman", "docker")):
        if subprocess.run([tool, "image", "inspect", IMAGE], capture_output=True).returncode == 0:
            return tool
    return None


def require_tools() -> str:
    """Return the container tool, or say how to get all that is missing."""
    tool = container_tool()
    steps = [] if shutil.which("qemu-aarch64") and shutil.which("cc") else [f"for QEMU run `{_GET_QEMU}`"]
    steps += [] if tool else [f"for the arm64 image, in the edgecount checkout, run `{_GET_IMAGE}`"]
    if steps or not tool:
        raise EdgecountError(f"cannot emulate yet: {'; '.join(steps)}")
    return tool


def unpack_image(tool: str, root: Path) -> None:
    container = _run(
        tool, "create", "--pull=never", "--platform=linux/arm64", "--network=none", IMAGE
    ).strip()
    try:
        with tempfile.NamedTemporaryFile() as archive:
            _run(tool, "export", "--output", archive.name, container)
            _run("tar", "-xf", archive.name, "-C", str(root), "--exclude=dev/*", "--no-same-owner")
    finally:
        _run(tool, "rm", container)


def use_our_code(root: Path) -> None:
    """The image then gives only its Python and its libraries, so what is counted is never out of date."""
    for package in edgecount_bench, edgecount_runtime:
        shutil.rmtree(inside := root / SITE_PACKAGES / package.__name__)
        inside.symlink_to(package.__path__[0])


def version() -> str:
    found = re.search(r"\d+\.\d+\.\d+", _run("qemu-aarch64", "--version"))
    return found[0] if found else "0"


def counting_python(root: Path) -> list[str]:
    """The command line of the image's Python, with the instruction counter. `root` is changed."""
    plugin = root / "instructions.so"
    api = 1 if int(version().partition(".")[0]) < 9 else 2
    settings = [f"-DPLUGIN_VERSION={api}", f"-DCLOCK_OFFSET={CLOCK_OFFSET}"]
    _run(
        "cc",
        "-O2",
        "-shared",
        "-fPIC",
        *settings,
        "-o",
        str(plugin),
        str(Path(__file__).with_name("instructions.c")),
    )
    # QEMU 7 shows the guest the host's /proc/cpuinfo, on which ONNX Runtime crashes.
    core = (Path(__file__).parents[1] / "cpuinfo.txt").read_text().replace("PART", CPU_PART)
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text(
        "".join(core.replace("NUMBER", str(n)) for n in range(os.cpu_count() or 1))
    )
    qemu = [shutil.which("qemu-aarch64") or "", "-cpu", CPU, "-L", str(root), "-plugin", str(plugin)]
    # QEMU shows the guest the host's files too, so -S and -P keep them off its import path.
    python = [*qemu, str(root / "usr/bin/python3"), "-S", "-P"]
    if subprocess.run([*python, "-c", ""], capture_output=True, env=environment(root)).returncode:
        raise EdgecountError(
            "this qemu-aarch64 cannot count instructions: it needs plugins, as Debian 12's has"
        )
    return python


def environment(root: Path) -> dict[str, str]:
    """For `counting_python`: the image's packages, and counts that repeat."""
    paths = {"PYTHONHOME": str(root / "usr"), "PYTHONPATH": str(root / SITE_PACKAGES)}
    return paths | {"PYTHONHASHSEED": "0", "OMP_NUM_THREADS": "1"}


def _run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise EdgecountError(f"{command[0]} failed: {describe(done.stderr)}")
    return done.stdout
