"""The image as a board would run it. These fail, and never skip, without the image or QEMU."""

import json
import os
import shutil
from pathlib import Path

import cv2
import pytest

import edgecount
from edgecount.registry import MODELS, SHIPPED
from edgecount_bench.runners import qemu
from edgecount_bench.runners.emulated import AGREEMENT
from edgecount_bench.schema import read_results
from edgecount_runtime.loading import model_files
from edgecount_runtime.media.synthetic import generated_frame
from support import DATA, ROOT, records, run, write_video

pytestmark = pytest.mark.arm

FILES = [file for name in SHIPPED for file in model_files(MODELS[name].folder)]


def in_image(cpu, *arguments):
    Path().chmod(0o755)  # the image's user is not ours
    return run(ROOT / "docker/run.sh", cpu, *arguments, input="")


@pytest.fixture
def frames(file):
    """A generated frame and, where the data sets are, real ones. A counter's are fewer: it takes longer."""
    counts = file.card.task != "level"
    assert DATA.is_dir() or not os.environ.get("EDGECOUNT_NO_SKIPS"), f"no real frames in {DATA}"
    Path("in").mkdir()
    cv2.imwrite("in/generated.jpg", generated_frame(1, *((250, 170) if counts else (1920, 1080))))
    real = sorted(DATA.glob("beijing_brt/test/frame/*"))[:: 560 if counts else 140]
    for path in DATA.glob("faces/test_scenes/*/voyager.jpg") if file.card.task == "detection" else real:
        shutil.copyfile(path, Path("in", path.name))
    return list(Path("in").iterdir())


def test_the_image_is_small_arm64_and_not_root(tmp_path):
    tool = qemu.require_tools()
    (image,) = json.loads(run(tool, "image", "inspect", qemu.IMAGE).stdout)
    assert (image["Architecture"], image["Config"]["User"]) == ("arm64", "1000:1000")
    assert image["Size"] <= 420e6
    qemu.unpack_image(tool, tmp_path)
    assert not list(tmp_path.glob(f"{qemu.SITE_PACKAGES}/torch*"))


@pytest.mark.parametrize("cpu", ["cortex-a72", "cortex-a53"])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.path.name)
def test_every_shipped_file_agrees_with_the_host(cpu, file, frames):
    options = ["--model", file.card.name, "--engine", file.engine, "--precision", file.card.precision]
    done = in_image(cpu, "predict", "in", *options, "--threads", 1, "--format", "jsonl")
    assert done.returncode == 0, done.stderr
    host = edgecount.load(file.path)
    found = records(done.stdout)
    assert len(found) == len(frames)
    measure, limit = "scores" if file.card.task == "level" else "count", AGREEMENT[file.card.precision]
    for record in found:
        assert record[measure] == pytest.approx(
            host(record["source"]).fields()[measure], abs=limit, rel=limit
        )
        for box in record.get("boxes", []):
            assert any(
                list(box.values()) == pytest.approx(own, abs=1) for own in host(record["source"]).boxes
            )


@pytest.fixture(scope="module")
def ia_dccn(cli, tmp_path_factory):
    out = tmp_path_factory.mktemp("exported")
    assert cli("export", "--model", "ia-dccn", "--out", out).exit_code == 0
    return out


@pytest.mark.parametrize(("cpu", "suffix"), [("cortex-a72", "mnn"), ("cortex-a53", "onnx")])
def test_ia_dccn_agrees_with_the_host(ia_dccn, data, cpu, suffix):
    """On a small crowd: a whole frame would take QEMU an hour."""
    file = shutil.copyfile(ia_dccn / f"ia-dccn.{suffix}", f"ia-dccn.{suffix}")
    crowd = cv2.imread(str(data / "samples/shanghaitech/part_A/test_data/images/IMG_2.jpg"))[300:364, 400:496]
    cv2.imwrite("crowd.png", crowd)
    done = in_image(cpu, "predict", "crowd.png", "--model", file, "--threads", 1, "--format", "jsonl")
    wanted = edgecount.load(file)(crowd).count
    assert wanted > 2
    assert records(done.stdout)[0]["count"] == pytest.approx(wanted, rel=1e-3), done.stderr


def test_the_image_picks_mnn_reads_video_and_refuses_to_time_emulation():
    assert "mcnet.mnn (mnn, fp32" in in_image("cortex-a72", "info", "--model", "mcnet").stdout
    assert (
        len(
            records(in_image("cortex-a72", "predict", write_video("clip.mp4", 2), "--format", "jsonl").stdout)
        )
        == 2
    )
    done = in_image("cortex-a72", "bench", "--out", "/tmp/bench")
    assert (done.returncode, done.stdout) == (1, "")
    assert "emulated" in done.stderr


def test_the_counter_counts_a_known_loop(tmp_path):
    qemu.unpack_image(qemu.require_tools(), tmp_path)
    # `subs x0, x0, #1; b.ne -4; ret`: two instructions a turn.
    code = """
import ctypes, mmap, struct
from edgecount_bench.runners.worker import instruction_clock
page = mmap.mmap(-1, 4096, prot=7)
page.write(struct.pack("<3I", 0xF1000400, 0x54FFFFE1, 0xD65F03C0))
loop = ctypes.CFUNCTYPE(None, ctypes.c_long)(ctypes.addressof(ctypes.c_char.from_buffer(page)))
clock = instruction_clock()
start = clock(); loop(50_000_000); print(clock() - start)
"""
    done = run(*qemu.counting_python(tmp_path), "-c", code, env=qemu.environment(tmp_path))
    assert int(done.stdout) == pytest.approx(100_000_000, rel=1e-3), done.stderr


def test_mcnet_takes_half_the_instructions_of_the_stock_pipeline(cli, data):
    result = cli(
        "bench", "--device", "rk3399", "--model", "mcnet", "--data", data / "beijing_brt", "--out", "out"
    )
    assert result.exit_code == 0, result.stderr
    assert "QEMU" in result.stderr.splitlines()[0]
    assert result.stdout.count(" ms") == result.stdout.count("estimated ms") == 1
    rows = read_results(Path("out/results.json")).rows
    assert not any(row.timing or row.energy for row in rows)
    assert all(bool(row.estimates) == (row.case.variant.precision == "fp32") for row in rows)
    counts = {str(row.case.variant): row.cost for row in rows if row.case.clip.kind == "jpeg"}
    assert counts["edgecount mnn fp32"] <= counts["stock onnxruntime fp32"] / 2
    assert counts["edgecount mnn fp32"] < counts["stock mnn fp32"]


def test_litecount_takes_half_the_instructions_of_its_peer(cli, data):
    model = MODELS["litecount"].folder / "litecount.mnn"
    options = [
        "--table",
        "resolutions",
        "--size",
        "1024x768",
        "--pictures",
        12,
        "--data",
        data / "shanghaitech",
        "--out",
        "out",
    ]
    result = cli("bench", "--device", "rk3399", "--model", model, *options)
    assert result.exit_code == 0, result.stderr
    (row,) = read_results(Path("out/results.json")).rows
    assert row.cost <= 375
