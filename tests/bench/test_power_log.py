from pathlib import Path

import pytest

from edgecount import InputError
from edgecount_bench.energy.power_log import read_power_log

START = 1_800_000_000  # 2027-01-15 08:00:00 UTC


def read(text):
    Path("power.csv").write_text(text, "utf-8", newline="")
    return read_power_log(Path("power.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "time,watts\n1800000000,2.5\n1800000001,3\n",
        "\ufeffMeter log\r\n\r\nTIME ; Power (W)\r\n1800000000;2,5\r\n;\r\n\r\n1800000001;3\r\n",
        "timestamp_ms\tpower_mW\tenergy_Wh\n1800000001000\t3000\t9\n1800000000000\t2500\t8\n",
        '"Time","Voltage (V)","Current (mA)"\n2027-01-15T08:00:00Z,5,500\n2027-01-15 09:00:01+01:00,5,600\n',
        "Date,Time,Power factor,Current power\n2027/01/15,08:00:00Z,0.9,2.5\n2027/01/15,08:00:01Z,0.9,3\n",
        "time,W\n1800000000,2\n1800000000,3\n1800000000.5,\n1800000001,3\n18000000",
        "time,W\n1800000000,2.5\n1800000001,3",
        "time,milliwatts drawn\n1800000000,2500\n1800000001,3000\n",
        "time,Vbus,Current (M A)\n1800000000,5,500\n1800000001,5,600\n",
        "time,Power [µW] avg\n1800000000,2500000\n1800000001,3000000\n",
    ],
)
def test_logs_as_meters_and_spreadsheets_save_them(text):
    trace = read(text)
    assert (trace.times, trace.values) == ([START, START + 1], pytest.approx([2.5, 3]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a header"),
        ("1800000000,2.5\n", "needs a header"),
        ("time,watts\n", "no readings"),
        ("time,power in,power out\n", "'power in' or 'power out'"),
        ("time,watts\n0.5,2\n", "line 2: '0.5' is not a Unix time"),
        ("time,watts\n\n01/02/2027 10:00:00,2\n", "line 3: '01/02/2027 10:00:00'"),
        ("time,watts\n1800000000,high\n", "line 2: 'high' is not a plain number"),
        ("time,watts\n1800000000,2,5\n", "more cells than the header"),
        ("time;mW\n1800000000;2,500\n", "decimal or a thousands comma"),
    ],
)
def test_what_is_unclear_is_named(text, cause):
    with pytest.raises(InputError, match=f"power.csv: .*{cause}"):
        read(text)
