import csv
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from unittest.mock import Mock

import msgspec
import pytest

import edgecount
from edgecount.benchmarking import session, variants
from edgecount.benchmarking.pictures import LabelledPictures
from edgecount.benchmarking.variants import exported_variants, torch_variant
from edgecount.data import open_data
from edgecount.registry import MODELS
from edgecount_bench import machine
from edgecount_bench.pictures import Pictures
from edgecount_bench.report.files import markdown
from edgecount_bench.runners import qemu, timing
from edgecount_bench.runners.local import run_here
from edgecount_bench.runners.process import Worker
from edgecount_bench.runners.worker import Reply
from edgecount_bench.schema import Plan, Window, read_results
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.model.card import TrainingSet
from support import DEADLINE, EDGECOUNT, ROOT, run, without, write_level_folders, write_tree, write_video

QUICK = ["--seconds", "0.05", "--out", "out"]
ONE_FILE = ROOT / "edgecount/weights/mcnet-plain/mcnet-plain.int8.onnx"


def table():
    with Path("out/results.csv").open() as file:
        return list(csv.DictReader(file))


def small_plan(folder, gathered):
    clips = Pictures().write("networks", folder)
    cards = {gathered.card.name: gathered.card}
    return Plan(
        table="networks",
        cards=cards,
        variants=gathered.variants,
        clips=clips,
        cores=["one"],
        frames="",
        seconds=0.05,
    )


def test_statistics_of_known_times():
    rounds = [Reply([(10**6, 0, ms * 10**6, 0)] * 20, [], Window(0, 0), 7, 90) for ms in (1, 2, 3, 4, 5)]
    found = timing.summarise(rounds)
    assert (found.frames, found.median_ms, found.p95_ms, found.spread) == (100, 4, 6, 0.5)
    assert found.stages_ms == {"decode": 1, "preprocess": 0, "network": 3, "postprocess": 0}


def test_the_mean_shows_the_slow_frames_that_the_median_hides():
    found = timing.summarise([Reply([(0, 0, ms * 10**6, 0) for ms in (1, 1, 10)], [], Window(0, 0), 7, 90)])
    assert (found.median_ms, found.mean_ms) == (1, 4)


def test_a_picture_that_was_run_more_often_weighs_no_more_in_the_mean():
    rounds = [
        Reply([(0, 0, ms * 10**6, 0) for ms in times], [], Window(0, 0), 7, 90, pictures=3)
        for times in ((10, 1), (1, 10))
    ]
    assert timing.summarise(rounds).mean_ms == 4


def test_every_picture_that_is_asked_for_is_run(cli, monkeypatch):
    scores = set()

    class Listening(Worker):
        def ask(self, request):
            reply = super().ask(request)
            scores.update(tuple(answer.scores.values()) for answer in reply.answers)
            return reply

    monkeypatch.setattr(timing, "Worker", Listening)
    model = ROOT / "edgecount/weights/mcnet-plain/mcnet-plain.onnx"
    options = "--table", "resolutions", "--model", model, "--size", "96x64", "--pictures", 23
    assert "23 generated frames" in cli("bench", *options, *QUICK).stdout
    assert len(scores) == 23


def test_no_default_table_has_a_model_that_downloads_its_backbone(cli, monkeypatch):
    asked = []

    def only_the_smallest(model, table, folder):
        asked.append(model)
        (folder / model).mkdir()
        return exported_variants(str(ONE_FILE), table, folder / model)

    monkeypatch.setattr(variants, "exported_variants", only_the_smallest)
    monkeypatch.setattr(session, "run_here", Mock(side_effect=KeyboardInterrupt))
    cli("bench", "--table", "resolutions", "--size", "64x64", *QUICK)
    assert set(MODELS) - set(asked) == {"teacher"}


def test_an_interrupted_run_keeps_the_results_that_it_was_replacing(cli, monkeypatch):
    def interrupted(*arguments):
        yield next(run_here(*arguments))
        raise KeyboardInterrupt

    command = "bench", "--table", "resolutions", "--model", "mcnet-plain", "--size", "64x64", *QUICK
    assert cli(*command).exit_code == 0
    finished = Path("out/results.json").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(session, "run_here", interrupted)
        for _ in range(2):
            assert cli(*command).exit_code
    assert not read_results(Path("out/results.json")).finished
    assert Path("out/results.previous.json").read_bytes() == finished
    assert cli(*command).exit_code == 0
    assert not Path("out/results.previous.json").exists()


def test_the_speed_table_compares_with_stock_and_scores_each_pipeline(cli, data):
    # The labels are the model's own answers, which differ by frame, but for one that is made wrong.
    counter = edgecount.load("mcnet-plain", precision="fp32")
    clear = {}
    for path in sorted(data.glob("beijing_brt/test/frame/*"))[::8]:
        answer = counter(path)
        if answer.scores[answer.level] > 0.95:
            clear.setdefault(answer.level, []).append(path)
    labelled = {"low": clear["low"][:2], "medium": clear["low"][2:3], "high": clear["high"][:2]}
    for level, paths in labelled.items():
        Path("door/test", level).mkdir(parents=True)
        for path in paths:
            shutil.copyfile(path, Path("door/test", level, path.name))
    result = cli("bench", "--model", "mcnet-plain", "--data", "door", "--size", "360x640", *QUICK)
    assert result.exit_code == 0, result.stderr
    assert result.stdout == Path("out/results.md").read_text()
    rows = [row for row in table() if "JPEG" in row["input"]]
    stock = [float(row["median ms"]) for row in rows if row["pipeline"] == "stock"]
    assert (len(rows), len(stock)) == (6, 2)
    for row in rows:
        assert float(row["× stock"]) == pytest.approx(min(stock) / float(row["median ms"]), rel=1e-3)
        assert float(row["accuracy"]) == pytest.approx(4 / 5)
    (startup,) = read_results(Path("out/results.json")).startup
    assert min(startup.predict_ms, startup.imports_ms, startup.peak_mb) > 0

    assert cli("bench", "--from", "out/results.json", "--out", "again").exit_code == 0
    for name in "results.json", "results.md", "results.csv", "results.png":
        assert Path("again", name).read_bytes() == Path("out", name).read_bytes()


def test_a_board_needs_no_torch(tmp_path):
    env = without(tmp_path, "torch", "matplotlib", "scipy")
    options = ["--table", "networks", "--input", write_video("clip.mp4", 3).rename("clip"), "--meter", "none"]
    done = run(*EDGECOUNT, "bench", *options, "--cores", "one", *QUICK, env=env)
    assert done.returncode == 0, done.stderr
    assert "Left out: squeezenet" in done.stdout
    rows = [row for row in table() if row["model"] == "mcnet"]
    assert {(row["energy"], row["published: RK3399 ms"]) for row in rows} == {("not measured", "30")}
    assert sum("video" in row["input"] for row in rows) == 2


def test_energy_from_a_live_meter_and_from_a_log_made_later(cli):
    options = ["--table", "networks", "--model", ONE_FILE, "--seconds", "0.5", "--out", "out"]
    assert cli("bench", *options, "--meter", "command:sh -c 'echo 4; sleep 0.01' secret").exit_code == 0
    assert "secret" not in Path("out/results.json").read_text()
    (row,) = read_results(Path("out/results.json")).rows
    seconds = (row.busy.end - row.busy.start) / row.busy.frames
    assert (row.energy.joules, row.energy.joules_above_idle) == pytest.approx((4 * seconds, 0), abs=1e-9)

    moments = [row.idle.start + step / 100 for step in range(int(100 * (row.busy.end - row.idle.start)) + 2)]
    Path("log.csv").write_text(
        "time,W\n" + "".join(f"{t},{2 if t <= row.idle.end else 5}\n" for t in moments)
    )
    assert cli("bench", "--from", "out/results.json", "--meter", "csv:log.csv").exit_code == 0
    assert float(table()[0]["J/frame above idle"]) == pytest.approx(3 * seconds, rel=1e-4)


@pytest.mark.parametrize(("cause", "mark"), [(signal.SIGSEGV, "crashed"), (signal.SIGKILL, "memory")])
def test_a_case_that_dies_is_a_marked_row(tmp_path, monkeypatch, cause, mark):
    class Doomed(Worker):
        def __init__(self, job, folder):
            super().__init__(job, folder)
            if job.case.variant.engine == "mnn":
                self._process.send_signal(cause)

    monkeypatch.setattr(timing, "Worker", Doomed)
    (results,) = timing.measure(
        small_plan(tmp_path, exported_variants("mcnet-plain", "networks", tmp_path)), tmp_path
    )
    dead, alive = results.rows
    assert (dead.failed, dead.timing, alive.failed) == (True, None, False)
    assert mark in dead.marks[0]
    assert dead.marks[0] in markdown(results)


def test_an_interrupted_run_keeps_its_rows():
    with subprocess.Popen(
        [*EDGECOUNT, "bench", "--table", "resolutions", "--model", ONE_FILE, *QUICK]
    ) as process:
        deadline = time.monotonic() + DEADLINE
        while not Path("out/results.json").exists():
            assert process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.01)
        process.kill()
    results = read_results(Path("out/results.json"))
    assert results.rows[0].timing.frames >= timing.ROUNDS
    assert "Unfinished" in markdown(results)


def test_the_pytorch_pipeline_that_cuda_uses_runs_on_a_cpu(tmp_path):
    (results,) = timing.measure(small_plan(tmp_path, torch_variant("mcnet-plain", "cpu", tmp_path)), tmp_path)
    (row,) = results.rows
    assert not row.failed, row.marks
    assert row.timing.stages_ms["network"] > 0


def test_throttling_is_told_from_a_fan(tmp_path):
    files = {
        "sys/devices/system/cpu/cpu4/cpufreq/scaling_cur_freq": 1_800_000,
        "sys/class/thermal/thermal_zone0/temp": 61_000,
        "sys/class/thermal/cooling_device0/type": "pwm-fan",
        "sys/class/thermal/cooling_device0/cur_state": 2,
        "sys/class/thermal/cooling_device1/type": "cpufreq-cpu4",
        "sys/class/thermal/cooling_device1/cur_state": 0,
    }
    cool = machine.read_state([4], write_tree(tmp_path, files))
    changes = dict(zip(list(files)[:2], (1_200_000, 72_500), strict=True)) | {list(files)[-1]: 3}
    hot = machine.read_state([4], write_tree(tmp_path, changes))
    assert (machine.was_throttled([cool, cool]), machine.was_throttled([cool, hot])) == (False, True)
    assert msgspec.structs.astuple(machine.conditions([cool, hot])) == ((1200, 1800), (61, 72.5))


@pytest.mark.parametrize("told_by", ["file", "vcgencmd"])
@pytest.mark.parametrize(("flags", "slowed"), [("0", False), ("50000", False), ("50005", True), ("8", True)])
def test_a_raspberry_pi_is_throttled_behind_its_kernels_back(tmp_path, monkeypatch, told_by, flags, slowed):
    files = {"sys/devices/system/cpu/cpu0/cpufreq/scaling_cur_freq": 1_500_000}
    if told_by == "file":
        write_tree(tmp_path, files | {"sys/devices/platform/soc/soc:firmware/get_throttled": flags})
    else:
        write_tree(tmp_path, files | {"vcgencmd": f"#!/bin/sh\necho throttled=0x{flags}"})
        (tmp_path / "vcgencmd").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    state = machine.read_state([0], tmp_path)
    assert (machine.was_throttled([state]), state.mhz) == (slowed, [] if slowed else [1500])


def test_a_counter_is_scored_by_its_error_on_every_pipeline(cli, data):
    crowds = data / "samples/shanghaitech/part_A"
    result = cli("bench", "--model", "litecount", "--data", crowds, "--size", "330x250", *QUICK)
    assert result.exit_code == 0, result.stderr
    errors = {(row["pipeline"], row["engine"], row["precision"]): row["MAE"] for row in table() if row["MAE"]}
    assert len(errors) == 6
    for pipeline in "edgecount", "stock":
        first, second = (float(errors[pipeline, engine, "fp32"]) for engine in ("onnxruntime", "mnn"))
        assert first == pytest.approx(second, rel=1e-3)
        assert 0 < first < (172 + 1111 + 297) / 3  # what counting nobody would score


@pytest.mark.parametrize(
    "arguments",
    [
        ["--input", "rtsp://viewer:hunter2@127.0.0.1:1/door"],
        ["--input", "http://viewer:hunter2@127.0.0.1:1/door.mp4"],
        ["--input", "http://127.0.0.1:1/snapshot.jpg?user=viewer&password=hunter2"],
        ["--input", "viewer:hunter2@127.0.0.1/door"],
        ["--model", "https://viewer:hunter2@127.0.0.1:1/door.onnx"],
        ["--data", "https://viewer:hunter2@127.0.0.1:1/frames"],
        ["--from", "https://viewer:hunter2@127.0.0.1:1/results.json"],
        ["rtsp://viewer:hunter2@127.0.0.1:1/door"],
        ["--ssh", "viewer:hunter2@127.0.0.1"],
    ],
    ids=" ".join,
)
def test_an_address_is_refused_without_its_password(cli, arguments):
    result = cli("bench", *arguments, *QUICK)
    assert result.exit_code
    assert result.stderr
    assert "hunter2" not in result.output
    assert not list(Path("out").glob("*"))


def test_learnt_frames_are_not_scored(tmp_path):
    write_level_folders(tmp_path / "door/test", 2, ("low", "high"))
    labelled = LabelledPictures(tmp_path / "door", 10)
    frames = open_data(tmp_path / "door").test
    learnt = TrainingSet("renamed", 1, frame_ids=frames[0].frame_id)
    card = msgspec.structs.replace(MODELS["mcnet"].card, training_sets=(learnt,))
    assert labelled.truth(card) == [None, *(card.labels[frame.label] for frame in frames[1:])]


def test_a_card_of_many_training_frames_reaches_the_worker(tmp_path):
    gathered = exported_variants(str(ONE_FILE), "networks", tmp_path)
    learnt = TrainingSet("many", 100_000, frame_ids=bytes(400_000))
    card = msgspec.structs.replace(gathered.card, training_sets=(learnt,))
    (results,) = timing.measure(small_plan(tmp_path, gathered._replace(card=card)), tmp_path)
    assert not results.failed


def test_an_emulated_process_reports_no_times(cli, monkeypatch):
    monkeypatch.setenv("QEMU_CPU", "cortex-a72")
    result = cli("bench", "--model", ONE_FILE, "--table", "networks", *QUICK)
    assert (result.exit_code, result.stdout) == (1, "")


def test_without_qemu_the_commands_to_get_it_are_given(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(Cpu, "is_rk3399", False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert qemu.container_tool() is None
    first, second = cli("bench", "--device", "rk3399").stderr.splitlines()
    assert "not an RK3399" in first
    assert "apt-get install qemu-user" in second
    assert "make image" in second


def test_an_rk3399_is_measured_on_each_core_set(cli, monkeypatch):
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    sets = {"one": cpus[1:2], "big": cpus[1:2], "little": cpus[:1], "all": cpus[:2]}
    monkeypatch.setattr(Cpu, "is_rk3399", True)
    monkeypatch.setattr(timing, "core_sets", lambda: sets)
    monkeypatch.setattr("edgecount.benchmarking.variants.can_export", lambda: False)
    assert cli("bench", "--device", "rk3399", "--model", ONE_FILE, *QUICK).exit_code == 0
    assert [row["cores"] for row in table()] == ["one (1)", "little (1)", "all (2)"] * 2


@pytest.mark.parametrize(
    "folder", sorted(ROOT.glob("benchmarks/results/*-*/")), ids=lambda folder: folder.name
)
def test_stored_results_open_and_give_their_tables(folder):
    assert markdown(read_results(folder / "results.json")) == (folder / "results.md").read_text()
