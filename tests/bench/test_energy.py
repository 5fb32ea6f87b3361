import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgecount import EdgecountError
from edgecount_bench.energy.meters import open_meter
from edgecount_bench.energy.sampler import Sampler
from edgecount_bench.energy.trace import NotMeasuredError, Trace
from edgecount_bench.schema import Window
from support import DEADLINE, write_tree

TIMES = np.arange(0, 20.001, 0.01)
IDLE, BUSY = Window(1, 9), Window(11, 19, frames=400)


def trace(watts, times=TIMES, cumulative=False):
    values = np.where(times < 10, 2.0, watts(times))
    values = np.cumsum(values * np.diff(times, prepend=-0.01)) if cumulative else values
    return Trace(cumulative, times.tolist(), values.tolist())


@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize(
    ("watts", "highest", "lowest", "mean"),
    [
        (lambda t: 5 + 0 * t, 5, 5, 5),
        (lambda t: 5 + 2 * np.sin(2 * np.pi * t), 7, 3, 5),
        (lambda t: np.where(t % 2 < 0.5, 8, 4), 8, 4, 5),
        (lambda t: t - 8, 11, 3, 7),
    ],
    ids=["constant", "sine", "square", "ramp"],
)
def test_known_waveforms(watts, highest, lowest, mean, cumulative):
    got = trace(watts, cumulative=cumulative).energy(IDLE, BUSY)
    assert (got.max_w, got.min_w, got.mean_w, got.idle_w) == pytest.approx(
        (highest, lowest, mean, 2), abs=0.02
    )
    assert (got.joules, got.joules_above_idle) == pytest.approx((mean / 50, (mean - 2) / 50), rel=0.01)


@given(st.integers(0, 1000))
def test_uneven_sampling_does_not_bias_the_mean(seed):
    rng = np.random.default_rng(seed)
    times = np.sort(np.concatenate([TIMES[::10], rng.uniform(11, 12, 500)]))
    assert trace(lambda t: t - 8, times).watts(BUSY)[2] == pytest.approx(7, abs=0.06)


def test_a_slow_counter_is_not_taken_for_bursts():
    stepped = Trace(True, TIMES.tolist(), (np.floor(TIMES * 10 + 1e-6) * 0.3).tolist())
    assert stepped.watts(BUSY) == pytest.approx((3, 3, 3))


@pytest.mark.parametrize("kept", [TIMES < 16, TIMES < 11.015, abs(TIMES - 14) > 1, TIMES < 0])
def test_a_sensor_that_vanishes_gives_no_figure(kept):
    with pytest.raises(NotMeasuredError):
        trace(lambda t: 5 + 0 * t, TIMES[kept]).energy(IDLE, BUSY)


HWMON, BATTERY = "sys/class/hwmon/hwmon1", "sys/class/power_supply/BAT0"
DECOYS = {
    "sys/class/hwmon/hwmon0/name": "amdgpu",
    "sys/class/hwmon/hwmon0/power1_input": 90_000_000,
    "sys/class/power_supply/a-usb-port/type": "USB",
    "sys/class/power_supply/a-usb-port/voltage_now": 5_000_000,
    "sys/class/power_supply/a-usb-port/current_now": 3_000_000,
}
INA226 = {f"{HWMON}/name": "ina226", f"{HWMON}/power1_input": 4_500_000}
INA3221 = {f"{HWMON}/name": "ina3221", f"{HWMON}/in1_input": 5000, f"{HWMON}/curr1_input": 900}
CELL = {
    f"{BATTERY}/type": "Battery",
    f"{BATTERY}/voltage_now": 3_000_000,
    f"{BATTERY}/current_now": -1_500_000,
}


@pytest.mark.parametrize("files", [INA226, INA3221, CELL | {f"{BATTERY}/status": "Discharging"}])
def test_sensors_are_found_and_read_in_watts(tmp_path, files):
    assert open_meter("auto", write_tree(tmp_path, DECOYS | files)).read() == pytest.approx(4.5)


def test_what_does_not_measure_the_board_is_no_meter(tmp_path):
    root = write_tree(tmp_path, DECOYS | CELL | {f"{BATTERY}/status": "Charging"})
    assert open_meter("auto", root) is None
    with pytest.raises(EdgecountError, match="not discharging"):
        open_meter("power_supply:BAT0", root)
    with pytest.raises(EdgecountError, match="none on this machine"):
        open_meter("rapl", root)


@pytest.mark.parametrize(("name", "chip"), [("cw2015-battery", ""), ("battery", "cw201x")])
def test_a_gauge_that_estimates_its_current_is_no_meter(tmp_path, name, chip):
    files = CELL | {f"{BATTERY}/status": "Discharging", f"{BATTERY}/device/name": chip}
    root = write_tree(tmp_path, {path.replace("BAT0", name): value for path, value in files.items()})
    assert open_meter("auto", root) is None
    with pytest.raises(EdgecountError, match="only estimates"):
        open_meter(f"power_supply:{name}", root)


@pytest.mark.parametrize(
    ("chip", "shunt", "declared"),
    [
        (INA226, "shunt_resistor", "shunt-resistor"),
        (INA3221, "shunt1_resistor", "input@0/shunt-resistor-micro-ohms"),
    ],
    ids=["ina226", "ina3221"],
)
def test_a_shunt_that_the_driver_guessed_is_not_trusted_unasked(tmp_path, caplog, chip, shunt, declared):
    root = write_tree(tmp_path, chip | {f"{HWMON}/{shunt}": 10_000})
    assert open_meter("auto", root) is None
    assert f"{HWMON}/{shunt}" in caplog.text
    assert " 10 mΩ" in open_meter("hwmon", root).name
    assert " 100 mΩ" in open_meter("auto", write_tree(root, {f"{HWMON}/{shunt}": 100_000})).name
    write_tree(root, {f"{HWMON}/{shunt}": 10_000, f"{HWMON}/device/of_node/{declared}": ""})
    assert open_meter("auto", root).read() == pytest.approx(4.5)


def test_rapl_adds_packages_through_wrap_around(tmp_path):
    def counters(*microjoules):
        for zone, name, value in zip(
            ("0", "1", "0:0"), ("package-0", "package-1", "core"), microjoules, strict=True
        ):
            files = {"name": name, "energy_uj": value, "max_energy_range_uj": 10_000_000}
            write_tree(tmp_path / f"sys/class/powercap/intel-rapl:{zone}", files)

    counters(9_000_000, 0, 0)
    meter = open_meter("auto", tmp_path)
    counters(2_000_000, 1_000_000, 7_000_000)
    assert meter.read() == 4
    counters(1_000_000, 1_500_000, 0)
    assert meter.read() == 13.5


def test_nvml_reads_milliwatts(monkeypatch):
    pynvml = pytest.importorskip("pynvml")
    monkeypatch.setattr(pynvml, "nvmlInit", lambda: None)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetHandleByUUID", lambda uuid: uuid)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetName", lambda _: "a GPU")
    monkeypatch.setattr(pynvml, "nvmlDeviceGetPowerUsage", {"GPU-1": 61_210}.__getitem__)
    assert open_meter("nvml:GPU-1").read() == 61.21


@pytest.mark.parametrize("command", ["echo 3.5", "sh -c 'while echo 3.5 W; do sleep 0.01; done'"])
def test_a_command_may_print_once_or_keep_printing(command):
    meter = open_meter(f"command:{command}")
    assert [meter.read() for _ in range(3)] == [3.5] * 3
    meter.close()


@pytest.mark.parametrize("command", ["echo offline", "echo nan", "false", "no-such-program"])
def test_a_command_without_watts_is_refused(command):
    with pytest.raises(EdgecountError, match="command meter cannot be read"):
        open_meter(f"command:{command}")


def test_the_sampler_outlives_its_sensor(tmp_path):
    def wait_for(condition):
        deadline = time.monotonic() + DEADLINE
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    with Sampler(open_meter("hwmon", write_tree(tmp_path, INA226))) as sampler:
        wait_for(lambda: len(sampler.trace.times) > 3)
        (tmp_path / HWMON / "power1_input").unlink()
        wait_for(lambda: "no such file" in sampler.failure)
        write_tree(tmp_path, {f"{HWMON}/power1_input": 1_000_000})
        wait_for(lambda: sampler.trace.values[-1] == 1)
    assert set(sampler.trace.values) == {4.5, 1}
