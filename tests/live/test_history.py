import csv
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

import numpy as np
import pytest

from edgecount_runtime.analytics.alerts import Event
from edgecount_runtime.analytics.days import time_zone
from edgecount_runtime.analytics.lines import Crossings, Line
from edgecount_runtime.analytics.tally import Series, Tally
from edgecount_runtime.analytics.zones import Wait, ZoneReading
from edgecount_runtime.live.camera_state import CameraState
from edgecount_runtime.live.site import Camera
from edgecount_runtime.media.address import Address
from edgecount_runtime.outputs.history import recorder
from edgecount_runtime.outputs.history.recorder import Recorder
from edgecount_runtime.outputs.history.store import DAY, open_store
from edgecount_runtime.outputs.output import Reading
from live_support import write_site
from scenarios.watch.rig import until
from support import ROOT, records

FILE = Path("site.history.sqlite")
HALL, GATE = Series("door", "zone", "hall"), Series("door", "line", "gate")
BERLIN = "Europe/Berlin"


def at(text):
    return int(datetime.fromisoformat(text).timestamp())


NOON = at("2025-06-01T12:00+02:00")


def reading(timestamp, count=None, entered=0, wait=None, **more):
    state = {
        "zones": {"hall": ZoneReading("low", count, wait=wait)},
        "lines": {"gate": Crossings(entered, 0)},
    }
    status = "lost" if count is None else "ok"
    return Reading("", camera="door", live=True, status=status, timestamp=timestamp, **state, **more)


def new_recorder():
    return Recorder(FILE, 400, BERLIN, {"door": "door"})


def record(*readings):
    with closing(new_recorder()) as history:
        for one in readings:
            history.send(one)


def fill(minutes, zone=BERLIN):
    """One person crosses in each of these minutes."""
    with open_store(FILE, create=True, zone=zone) as store:
        store.add({(minute, GATE): Tally(60, entered=1) for minute in minutes}, [], zone)


def total():
    with open_store(FILE) as store:
        store.check()
        return np.nansum(store.sums([(0, 2**33)], list(store.series())).entered)


@pytest.fixture
def ask(cli):
    def rows(since, until, every, *columns, file=FILE):
        done = cli(
            "history", "--file", file, "--from", since, "--to", until, "--every", every, "--format", "jsonl"
        )
        assert done.exit_code == 0, done.stderr
        return [tuple(row[column] for column in columns) for row in records(done.stdout)]

    return rows


def test_minutes_have_means_peaks_and_crossings_and_an_outage_is_a_gap(ask):
    steady = [reading(NOON + second, 9 if second == 20 else 3, second // 10) for second in range(91)]
    back = [reading(NOON + second, 0, 9) for second in range(180, 241)]
    record(*steady, reading(NOON + 94, entered=9), *back)
    rows = ask("2025-06-01 12:00", "2025-06-01 12:04", "1m", "known", "mean", "peak", "in")
    assert rows[::2] == [(1, 3.1, 9, None), (0.5, 3, 3, None), (0, None, None, None), (1, 0, 0, None)]
    assert [(known, entered) for known, *_, entered in rows[1::2]] == [(1, 5), (0.5, 4), (0, None), (1, 0)]
    zone, line = ask("2025-06-01", "2025-06-01", "1d", "start", "mean", "peak_time", "in")
    assert (zone, line[3]) == (("2025-06-01T00:00:00+02:00", 1.84, "2025-06-01T12:00:20+02:00", None), 9)


def test_a_restart_adds_to_its_minute_and_a_jump_of_the_clock_is_not_known(ask):
    record(reading(NOON, 2), reading(NOON + 10, 2, 1, Wait(4, 30)))
    record(reading(NOON - DAY, 2), reading(NOON + 30, 2), reading(NOON + 35, 2, 2, Wait(10, 12)))
    rows = ask("2025-06-01 12:00", "2025-06-01 12:01", "all", "known", "in", "median_wait", "longest_wait")
    assert (rows[0], rows[1][1]) == ((0.25, None, 6, 30), 3)


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [
        (BERLIN, "2025-03-30", 23),
        (BERLIN, "2025-10-26", 25),
        ("America/Santiago", "2025-09-07", 23),  # it has no midnight
        ("Asia/Kathmandu", "2025-03-30", 24),
        ("Australia/Lord_Howe", "2025-04-06", 24.5),
    ],
)
def test_days_follow_the_time_zone(ask, zone, day, hours):
    fill(range(at(f"{day}T00:00Z") - DAY, at(f"{day}T00:00Z") + 2 * DAY, 300), zone)
    assert ask(day, day, "day", "in") == [(12 * hours,)]
    hourly = ask(day, day, "1h", "start", "in")
    assert all(
        datetime.fromisoformat(start).astimezone(time_zone(zone)).isoformat() == start for start, _ in hourly
    )
    assert (sum(entered for _, entered in hourly), len(set(hourly))) == (12 * hours, -(-hours // 1))


@pytest.mark.parametrize(("every", "minutes"), [("7m", 7), ("1h", 60), ("90m", 90), ("all", 360)])
def test_rows_are_what_the_tallies_add_up_to_one_by_one(ask, every, minutes):
    rng, midnight, tallies = random.Random(0), at("2025-06-01T00:00+02:00"), {}
    for minute in sorted(rng.sample(range(midnight, midnight + 360 * 60, 60), 90)):
        wait = rng.choice([None, Wait(0, 0), Wait(rng.randint(1, 9), rng.randint(9, 99))])
        zone = ZoneReading("low", rng.randint(0, 5), wait=wait)  # so that peaks tie
        tallies[minute, HALL] = Tally.of_zone(zone, minute + 1, rng.choice([0, 30, 60]))
    with open_store(FILE, create=True, zone=BERLIN) as store:
        store.add(tallies, [], BERLIN)
    sums = [Tally() for _ in range(0, 360, minutes)]
    for (minute, _), tally in tallies.items():
        sums[(minute - midnight) // 60 // minutes].add(tally)
    columns = "mean", "peak", "median_wait", "longest_wait"
    rows = ask("2025-06-01", "2025-06-01 06:00", every, "peak_time", *columns)
    for (peak_time, *row), tally in zip(rows, sums, strict=True):
        assert (peak_time and at(peak_time)) == tally.peak_time
        assert row == pytest.approx([getattr(tally, column) for column in columns], abs=0.051)


def test_the_sites_zone_overrides_the_files_and_needs_no_secret(cli):
    fill(range(at("2025-06-01T18:00Z"), at("2025-06-01T19:00Z"), 60))
    site = write_site('time_zone = "Asia/Kolkata"', '[[camera]]\npassword.env = "UNSET"')
    options = "--from", "2020-01-01", "--to", "2025-06-02", "--every", "1d", "--format", "jsonl"
    assert [row["in"] for row in records(cli("history", "--config", site, *options).stdout)] == [30, 30]


def test_today_survives_a_restart_and_a_wrong_clock_and_ends_at_midnight():
    fill([at("2025-05-31T23:59+02:00"), at("2025-06-01T00:00+02:00"), NOON])
    camera = Camera("door", Address("/dev/video99"), lines=[Line("gate", ((0, 0), (1, 1)))])
    with closing(new_recorder()) as history:
        state = CameraState(camera, time_zone(BERLIN), history)
        steps = (
            (DAY, 0),
            (NOON + 60, 1),
            (at("2025-06-01T23:59:59+02:00"), 2),
            (at("2025-06-02T00:00+02:00"), 3),
        )
        today = [
            state.complete(reading(moment, 0, entered)).today["gate"].entered for moment, entered in steps
        ]
        assert (today, history.crossings("door", date(2025, 5, 31))) == ([0, 3, 4, 1], {"gate": (1, 0)})


@pytest.mark.parametrize(("days_off", "left"), [(0, 12), (3, 30), (9000, 30), (-25, 30), (-20_000, 30)])
def test_only_a_clock_that_continues_the_history_prunes(days_off, left):
    fill(range(NOON - 29 * DAY, NOON + 1, DAY))
    for _ in range(2):  # the second time, it has rows from the wrong day
        with open_store(FILE) as store:
            store.prune(10, NOON + days_off * DAY)
            store.add({(NOON + days_off * DAY, HALL): Tally(60)}, [], BERLIN)
        assert total() == left


def test_the_recorder_prunes_and_otherwise_writes_only_on_its_minute(monkeypatch):
    now = int(time.time()) // 60 * 60
    fill(range(now - 409 * DAY, now + 1, DAY))
    monkeypatch.setattr(recorder, "WRITE_SECONDS", 10**9)
    with closing(new_recorder()) as history:
        until(lambda: total() <= 402)
        kept, before = total(), FILE.read_bytes()
        for second in range(100):
            history.send(reading(now + second, 1, second))
        assert (kept >= 401, FILE.read_bytes() == before) == (True, True)
    assert total() == kept + 99


WRITER = """
import itertools, pathlib, time
from edgecount_runtime.analytics.lines import Crossings
from edgecount_runtime.outputs.history import recorder
from edgecount_runtime.outputs.output import Reading

class Announcing(recorder.Recorder):
    def _write(self):
        before = sent
        super()._write()
        print(before, flush=True)

recorder.WRITE_SECONDS, sent = 0.002, 0
history = Announcing(pathlib.Path("site.history.sqlite"), 400, None, {"door": "door"})
for number in itertools.count():
    lines = {"gate": Crossings(number, 0)}
    history.send(Reading("", camera="door", live=True, status="ok", timestamp=number, zones={}, lines=lines))
    sent = number
    time.sleep(0.001)
"""


def test_a_kill_at_any_moment_loses_only_what_came_after_the_last_write():
    written = 0
    for delay in 0, 0.011, 0.023:
        with subprocess.Popen([sys.executable, "-c", WRITER], stdout=subprocess.PIPE) as process:
            until(lambda: int(process.stdout.readline()) > 20)
            time.sleep(delay)
            process.send_signal(signal.SIGKILL)
            written += max([21, *map(int, process.stdout.read().split())])
        assert total() >= written
        written = total()
    with closing(sqlite3.connect(FILE)) as database:
        assert database.execute("SELECT sum(entered) FROM minutes").fetchone() == (written,)


def test_minutes_wait_while_the_disk_is_full(monkeypatch):
    fill([NOON - 60])
    monkeypatch.setattr(recorder, "WRITE_SECONDS", 0.05)
    monkeypatch.setattr(recorder.log, "disabled", True)  # pytest captures it in a file
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with closing(new_recorder()) as history:
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, limits[1]))
        try:
            for second in range(200):
                history.send(reading(NOON + second, 1, second))
            until(lambda: not next(history.metrics()).samples[0].value)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        until(lambda: total() == 200)


def spoil_the_middle():
    content = bytearray(FILE.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 8192] = random.Random(0).randbytes(8192)
    FILE.write_bytes(content)


def run_sql(statement):
    with closing(sqlite3.connect(FILE, isolation_level=None)) as database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (spoil_the_middle, "is damaged"),
        (lambda: FILE.write_bytes(FILE.read_bytes()[:20_000]), "is damaged"),
        (lambda: run_sql("DELETE FROM site"), "is damaged"),
        (lambda: FILE.write_text("x"), "is not an edgecount history"),
        (lambda: run_sql("PRAGMA application_id = 0"), "is not an edgecount history"),
        (lambda: run_sql("PRAGMA user_version = 2"), "is a version 2 history; upgrade"),
    ],
)
def test_a_file_that_is_damaged_or_not_ours_is_left_as_it_is(cli, spoil, cause):
    fill(range(NOON - 3 * DAY, NOON, 60))
    spoil()
    before = FILE.read_bytes()
    record(reading(NOON, 1), reading(NOON + 1, 1))
    done = cli("history", "--file", FILE, "--from", "2025-05-01", "--to", "2025-06-01", "--every", "30m")
    (line,) = done.stderr.splitlines()
    assert (done.exit_code, f"{FILE}: {cause}" in line, FILE.read_bytes() == before) == (1, True, True)


def test_names_stay_text_in_the_table_and_in_csv(cli):
    name = '=1+"站"\x1b[2J'
    with open_store(FILE, create=True, zone=BERLIN) as store:
        tallies = {(NOON, Series(name, "zone", name)): Tally(60, 120, 3, NOON + 5)}
        store.add(tallies, [Event("alert", name, name, "ok", 3, NOON + 5)], BERLIN)
    options = "history", "--file", FILE, "--from", "2025-06-01 12:00", "--to", "2025-06-01 13:00"
    shown = name.replace("\x1b", "\\x1b")
    assert cli(*options).stdout.split() == [
        *("start", "camera", "kind", "name", "known", "mean", "peak", "peak_time"),
        *("2025-06-01", "12:00", shown, "zone", shown, "2%", "2.0", "3.0", "2025-06-01", "12:00:05"),
    ]
    for more, column in ([], "name"), (["--events"], "zone"):
        (row,) = csv.DictReader(cli(*options, *more, "--format", "csv").stdout.splitlines())
        assert row["camera"] == row[column] == f"'{name}"


@pytest.mark.parametrize(
    "options",
    ["--every 0m", "--every 36h", "--every 5s", "--from 1/6/2025", "--from 9999-01-01", "--to 9d --from 1d"],
)
def test_wrong_usage_exits_2(cli, options):
    fill([NOON])
    assert cli("history", "--file", FILE, *options.split()).exit_code == 2


def test_the_first_format_opens_and_can_be_added_to(ask, cli):
    """The fixture was written once. Never make it again."""
    shutil.copy(ROOT / "tests/fixtures/0.4.0/history.sqlite", FILE)
    columns = "name", "known", "mean", "peak", "peak_time", "in", "out", "median_wait", "longest_wait"
    assert ask("2025-06-01 12:00", "2025-06-01 12:02", "all", *columns) == [
        ("hall", 0.75, 3, 9, "2025-06-01T12:00:20+02:00", None, None, 4, 30),
        ("gate", 0.75, None, None, None, 9, 2, None, None),
    ]
    events = cli("history", "--file", FILE, "--events", "--from", "2025-06-01", "--format", "jsonl").stdout
    assert [(row["event"], row["zone"]) for row in records(events)] == [("alert", "hall"), ("alert", None)]
    record(reading(NOON + 100, 1), reading(NOON + 101, 1, 1))
    assert total() == 10
