import os
import threading

import pytest

import edgecount
from edgecount_runtime.hardware import cores
from edgecount_runtime.hardware.cores import core_sets
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.pool import PredictorPool, shared_by
from support import DEADLINE, write_tree

# For each core: its part number, its capacity and its top clock in kHz.
RK3399 = [("0xd03", 381, 1416000)] * 4 + [("0xd08", 1024, 1800000)] * 2
RK3588 = [("0xd05", 414, 1800000)] * 4 + [("0xd0b", 1024, 2352000)] * 2 + [("0xd0b", 1002, 2256000)] * 2
PI4 = [("0xd08", 1024, 1800000)] * 4


def board(root, chip, *, capacity=True, compatible=None):
    features = "fp asimd" + " asimddp" * (chip is RK3588)
    files = {
        "proc/cpuinfo": "".join(
            f"processor\t: {cpu}\nFeatures\t: {features}\nCPU part\t: {core[0]}\n\n"
            for cpu, core in enumerate(chip)
        )
    }
    for cpu, (_, score, khz) in enumerate(chip):
        files[f"sys/devices/system/cpu/cpu{cpu}/cpufreq/cpuinfo_max_freq"] = khz
        if capacity:
            files[f"sys/devices/system/cpu/cpu{cpu}/cpu_capacity"] = score
    if compatible:
        files["proc/device-tree/compatible"] = compatible
    return write_tree(root, files)


@pytest.mark.parametrize("capacity", [True, False])
@pytest.mark.parametrize(("chip", "big"), [(RK3399, [4, 5]), (RK3588, [4, 5, 6, 7]), (PI4, [0, 1, 2, 3])])
def test_big_cores_are_found(tmp_path, chip, big, capacity):
    sets = core_sets(set(range(len(chip))), board(tmp_path, chip, capacity=capacity))
    assert (sets["big"], sets["one"]) == (big, big[-1:])
    assert sorted(sets["little"] + big) == sets["all"] == list(range(len(chip)))


@pytest.mark.parametrize(("allowed", "big"), [({0, 1, 4}, [4]), ({1, 2}, [1, 2]), ({5}, [5])])
def test_a_container_keeps_within_its_cpus(tmp_path, allowed, big):
    assert core_sets(allowed, board(tmp_path, RK3399))["big"] == big


def test_without_sysfs_all_cores_are_big(tmp_path):
    assert core_sets({0, 1}, tmp_path)["big"] == [0, 1]


@pytest.mark.parametrize(
    ("chip", "compatible", "wanted"),
    [
        (RK3399, "pine64,rockpro64\0rockchip,rk3399\0", True),
        (RK3399, None, True),
        (RK3399, "fsl,imx8qm\0", False),
        (RK3588, None, False),
        (PI4, "raspberrypi,4-model-b\0brcm,bcm2711\0", False),
    ],
)
def test_an_rk3399_is_recognised_in_a_container_too(tmp_path, chip, compatible, wanted):
    assert Cpu.detect(board(tmp_path, chip, compatible=compatible)).is_rk3399 is wanted


@pytest.fixture
def big(tmp_path, monkeypatch):
    """The number of this machine's one big core. The others are made out to be little."""
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        pytest.skip("needs two CPUs")
    big = max(allowed)
    files = {f"sys/devices/system/cpu/cpu{cpu}/cpu_capacity": 1024 if cpu == big else 381 for cpu in allowed}
    monkeypatch.setattr(cores, "core_sets", lambda: core_sets(root=write_tree(tmp_path, files)))
    return big


def test_a_model_runs_on_the_big_cores_and_leaves_its_caller_free(big, frame):
    model, seen, allowed = edgecount.load("mcnet"), [], os.sched_getaffinity(0)
    network = model.network
    model.network = lambda pixels: seen.append(os.sched_getaffinity(0)) or network(pixels)
    model(frame)
    assert (model.threads, seen, os.sched_getaffinity(0)) == (1, [{big}], allowed)
    assert edgecount.load("mcnet", threads=2).cpus is None


def test_many_frames_take_the_little_cores_too_and_one_frame_does_not(big):
    both = threading.Barrier(2)

    def cpus(model, wait):
        if wait:
            both.wait(DEADLINE)
        return os.sched_getaffinity(0)

    pool = PredictorPool(edgecount.load("mcnet"))
    assert sorted(big in used for used in pool.map(cpus, [True, True])) == [False, True]
    assert list(pool.map(cpus, [False])) == list(pool.map(cpus, [False], alone=True)) == [{big}]
    assert list(PredictorPool(edgecount.load("mcnet", threads=1)).map(cpus, [False] * 9)) == [{big}] * 9


def test_a_second_camera_gets_a_little_core_while_the_big_one_is_busy(big):
    shared = shared_by(2, edgecount.load("mcnet"))
    with shared.turn() as first, shared.turn() as second:
        assert (first.cpus, big in second.cpus) == ([big], False)
    with shared.turn() as again:
        assert again is first
