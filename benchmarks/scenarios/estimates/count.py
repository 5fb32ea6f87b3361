"""The instructions and weights of ncnn's benchmark networks, as `ncnn.csv` has them.

    python -m scenarios.estimates.count GRAPHS WHEEL [NAME...]

GRAPHS is `benchmark/models` in ncnn's repository, and WHEEL a folder with its aarch64 wheel unpacked.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from edgecount_bench.runners import qemu
from edgecount_bench.runners.worker import CLOCK_OFFSET
from scenarios.estimates.check import ncnn_rows

# Where each kind of layer has its number of weights.
_WEIGHTS_KEY = {"Convolution": "6", "ConvolutionDepthWise": "6", "InnerProduct": "2"}

_GUEST = """
import json, os, sys
import ncnn

mailbox = os.memfd_create("instructions")
clock = lambda: int.from_bytes(os.pread(mailbox, 8, int(sys.argv[1])), "little")
for path, side in json.loads(sys.argv[2]):
    net = ncnn.Net()
    net.opt.num_threads = 1
    net.load_param(path)
    net.load_model(ncnn.DataReaderFromEmpty())
    picture = ncnn.Mat(side, side, 3)
    picture.fill(0.01)
    start = clock()
    with net.create_extractor() as extractor:
        extractor.input(net.input_names()[0], picture)
        for name in net.output_names():
            extractor.extract(name)
    print(clock() - start, flush=True)
"""


def million_weights(graph: Path) -> float:
    layers = [line.split() for line in graph.read_text().splitlines() if line]
    return 1e-6 * sum(
        int(field.partition("=")[2])
        for kind, *fields in layers
        for field in fields
        if field.partition("=")[0] == _WEIGHTS_KEY.get(kind)
    )


def main(graphs: Path, wheel: Path, names: list[str]) -> None:
    sides = {row["network"]: int(row["side"]) for row in ncnn_rows()}
    work = [(str(graphs / f"{name}.param"), sides[name]) for name in names or sides]
    with tempfile.TemporaryDirectory() as scratch:
        qemu.unpack_image(qemu.require_tools(), root := Path(scratch))
        env = qemu.environment(root)
        env["PYTHONPATH"] += f":{wheel.resolve()}"
        command = [*qemu.counting_python(root), "-c", _GUEST, str(CLOCK_OFFSET), json.dumps(work)]
        with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as guest:
            assert guest.stdout
            for (path, _), line in zip(work, guest.stdout, strict=True):
                print(f"{Path(path).stem}: {int(line) / 1e6:.1f} M instructions,", end=" ")
                print(f"{million_weights(Path(path)):.2f} M weights", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
