"""Lines, waiting times and alerts through the Python API."""

import re
import sys

import numpy as np
import pytest

import edgecount
from edgecount import Flow, Line, Zone
from edgecount_runtime.analytics.ignoring import Ignored
from edgecount_runtime.analytics.lines import LineCounter
from edgecount_runtime.analytics.tracking import Tracker
from edgecount_runtime.analytics.waiting import WaitTimer
from edgecount_runtime.outputs.draw_flow import LINE_COLOUR
from edgecount_runtime.results import Box, DensityResult, DetectionResult
from live_support import film, people_at, scene
from support import ROOT, run, without

GATE = Line("gate", [(0.5, 1), (0.5, 0)])
LEFT = (0, 0), (0.5, 0), (0.5, 1), (0, 1)


def walk(*stops, rate=7, hidden=()):
    """Times and places, from stops of (seconds, x, y). Between the two `hidden` times there is nobody."""
    times, *axes = np.transpose(stops)
    for seconds in np.arange(times[0], times[-1] + 1e-9, 1 / rate).tolist():
        is_hidden = hidden and hidden[0] < seconds < hidden[1]
        yield seconds, [] if is_hidden else [[np.interp(seconds, times, axis) for axis in axes]]


def play(flow, *walks):
    return [flow.update(people_at(*places), seconds) for steps in walks for seconds, places in steps]


def crossings(model, *walks, line=GATE):
    return play(Flow(model, [line]), *walks)[-1].lines[line.name]


@pytest.mark.parametrize("rate", [3, 7, 30])
def test_each_way_is_counted_at_any_rate(finder, rate):
    there_back_and_there = (0, 20, 60), (2, 170, 60), (2.5, 170, 60), (4.5, 20, 60), (5, 20, 60), (7, 170, 60)
    assert crossings(finder, walk(*there_back_and_there, rate=rate)) == (2, 1)


@pytest.mark.parametrize(
    ("points", "wanted"),
    [
        ([(0.5, 0), (0.5, 1)], (0, 1)),
        ([(0.5, 0.3), (0.5, 0)], (0, 0)),  # passed beyond its end
        ([(0.3, 1), (0.6, 0.5), (0.3, 0)], (1, 0)),  # through its corner
        ([(0.3, 1), (0.5, 0), (0.7, 1)], (1, 1)),
        ([(0.93, 1), (0.93, 0)], (1, 0)),  # at the picture's edge
    ],
)
def test_a_lines_direction_ends_and_corners(finder, points, wanted):
    assert crossings(finder, walk((0, 20, 64), (3, 260, 64)), line=Line("a", points)) == wanted


@pytest.mark.parametrize(("end", "wanted"), [(170, (1, 0)), (20, (0, 0))])
def test_someone_who_sways_on_the_line_and_is_hidden_there_counts_once(finder, end, wanted):
    swaying = [(2 + step / 2, 96 + 5 * (-1) ** step, 60) for step in range(20)]
    assert crossings(finder, walk((0, 20, 60), *swaying, (14, end, 60), hidden=(5, 9))) == wanted


@pytest.mark.parametrize("hidden", [(2.2, 2.8), (1.2, 3.8)])
def test_someone_who_crosses_unseen_counts_once(finder, hidden):
    assert crossings(finder, walk((0, 20, 60), (5, 172, 60), hidden=hidden)) == (1, 0)


@pytest.mark.parametrize("start", [3.5, 6, 600, -10])
def test_a_gap_invents_no_crossing(finder, start):
    before, after = walk((0, 40, 60), (2, 80, 60)), walk((start, 112, 60), (start + 2, 152, 60))
    assert crossings(finder, before, after) == (0, 0)


def test_two_who_pass_each_other_on_the_line(finder):
    steps = [(step / 7, [(20 + 10 * step, 50), (172 - 10 * step, 74)]) for step in range(16)]
    assert crossings(finder, steps) == (1, 1)


def test_a_flicker_is_nobody(finder):
    assert crossings(finder, [(0, []), (0.14, [(85, 60)]), (0.28, []), (1.2, [(107, 60)]), (1.3, [])]) == (
        0,
        0,
    )


def test_a_crowd_with_too_few_heads_is_counted_by_its_density():
    """Heads are 12 pixels apart and move 9 a frame, so the nearest head is the wrong one."""
    floor = np.random.default_rng(0).integers(0, 255, (24, 96, 3), np.uint8).repeat(8, 0).repeat(8, 1)
    tracker, counter, (across, down) = Tracker(), LineCounter(GATE), np.mgrid[-360:384:12, 6:192:12]
    density = np.full((16, 32), 2, np.float32)  # two people for each head
    for step in range(25):
        heads = np.column_stack([across.ravel() + 9 * step, down.ravel(), np.full((down.size, 2), (8, 0.8))])
        result = DensityResult(1024, "high", density, heads[(heads[:, 0] > 0) & (heads[:, 0] < 384)])
        counter.update(
            tracker.update(np.roll(floor, 9 * step, 1)[:, :384].copy(), result, step / 7), (384, 192)
        )
    assert counter.totals == (pytest.approx(2 * 16 * 24 * 9 / 12, rel=0.12), 0)


def test_a_faint_head_can_cross_but_does_not_wait():
    tracker, counter, timer, frame = Tracker(), LineCounter(GATE), WaitTimer(LEFT), scene()
    for step in range(15):
        faint = np.array([(20 + 10 * step, 30, 16, 0.2), (30, 100, 16, 0.2)], np.float32)
        result = DensityResult(0, "low", np.zeros((16, 24), np.float32), faint[:0], faint)
        counter.update(tracks := tracker.update(frame, result, step / 7), (192, 128))
        assert timer.update(tracks, (192, 128), step / 7) == (0, 0)
    assert counter.totals == (1, 0)


def longest_wait(*stretches):
    """Of one head at 7 frames a second. Each stretch is its seconds, its pixels a frame and its mass."""
    tracker, timer, frame, x, seconds = Tracker(), WaitTimer(LEFT), scene(), 10, 0
    for length, step, mass in stretches:
        for _ in range(7 * length):
            x, seconds = x + step, seconds + 1 / 7
            head = np.array([(x, 60, 16, mass)], np.float32)
            rows = (head, head[:0]) if mass > 0.45 else (head[:0], head)
            result = DensityResult(0, "low", np.zeros((16, 24), np.float32), *rows)
            wait = timer.update(tracker.update(frame, result, seconds), (192, 128), seconds)
    return wait.longest


@pytest.mark.parametrize(
    ("stretches", "wanted"),
    [
        ([(9, 0, 0.9)], 9),  # someone who has always stood there
        ([(2, 4, 0.5), (7, 0, 0.5)], 9),  # a doubtful head that walked in
        ([(9, 0, 0.5)], 0),  # a doubtful one that never did
        ([(9, 0, 0.5), (2, 4, 0.9)], 3.5),  # someone who takes over such a thing's track
        ([(2, 4, 0.9), (7, 0, 0.2)], 0),  # a track that stays behind on a faint peak
    ],
)
def test_a_thing_that_looks_a_little_like_a_head_does_not_wait(stretches, wanted):
    assert longest_wait(*stretches) == pytest.approx(wanted, abs=0.4)


def test_waits_are_of_those_present(finder):
    flow = Flow(finder, zones=[Zone("queue", LEFT, waiting=True), Zone("other")])
    arrivals = {(30, 20): 0, (30, 64): 6, (30, 108): 9, (150, 64): 0}
    steps = [(n / 5, [place for place, start in arrivals.items() if n / 5 >= start]) for n in range(51)]
    zones = play(flow, steps)[-1].zones
    assert (zones["queue"].wait, zones["other"].wait) == ((4, 10), None)
    assert play(flow, [(10 + n / 5, []) for n in range(1, 9)])[-1].zones["queue"].wait == (0, 0)
    assert flow.update(scene() * 0, 12).zones["queue"].wait == (None, None)


def test_a_wait_starts_at_the_zones_edge_and_outlasts_hiding_and_a_short_gap(finder):
    flow = Flow(finder, zones=[Zone("queue", LEFT, waiting=True)])
    before = walk((0, 156, 60), (4, 36, 60), (16, 36, 60), hidden=(6, 14))
    *_, last = play(flow, before, walk((19, 36, 60), (22, 36, 60)))
    assert last.zones["queue"].wait.longest == pytest.approx(20, abs=0.3)


def test_frames_too_far_apart_give_no_wait(finder):
    readings = play(Flow(finder, zones=[Zone("all", waiting=True)]), walk((0, 30, 60), (9, 30, 60), rate=0.5))
    assert {reading.zones["all"].wait for reading in readings} == {(None, None)}


def test_nobody_in_an_ignored_polygon_is_counted_or_followed(finder):
    flow = Flow(finder, [GATE], ignore=[np.array([(0, 0), (1, 0), (1, 0.5), (0, 0.5)])])
    *_, last = play(flow, [(n / 7, [(20 + 10 * n, 30), (20 + 10 * n, 100)]) for n in range(15)])
    assert (last.result.count, last.zones["all"].count, len(last.result.heads)) == (1, 1, 1)
    assert last.lines["gate"] == (1, 0)


def test_boxes_are_ignored_and_a_level_model_does_not_see_the_polygon(model, frame):
    ignored, boxes = Ignored([LEFT, LEFT], model.card), [Box(0, 0, 20, 20, 1), Box(70, 0, 90, 20, 1)]
    assert ignored.remove(DetectionResult(boxes), (100, 100)).boxes == boxes[1:]
    shown = ignored.hide(frame)
    assert (np.ptp(shown[:, :180]), np.array_equal(shown[:, 181:], frame[:, 181:])) == (0, True)


def events(counter, counts):
    """At two frames a second. None is a covered lens."""
    flow = Flow(counter, zones=[Zone("hall", alert_above=3, alert_after=4)], smoothing=0)
    frames = (scene() * 0 if count is None else scene(count) for count in counts)
    readings = [flow.update(frame, number / 2) for number, frame in enumerate(frames)]
    return [(one.time, event.event, event.zone) for one in readings for event in one.events]


def test_a_crowd_raises_one_alert_and_one_all_clear(counter):
    at_the_limit, too_short, wavering = [3] * 20, [9] * 7 + [0], [3, 3, 4] * 10
    found = events(counter, at_the_limit + too_short + [4] * 12 + wavering + [0] * 30)
    assert found == [(18, "alert", "hall"), (40, "clear", "hall")]


def test_a_blind_camera_raises_its_own_alert_and_clears_no_other(counter):
    found = events(counter, [5] * 10 + [None] + [5] * 9 + [None] * 20 + [5, None] * 3 + [5] * 10)
    assert found == [(4, "alert", "hall"), (12, "alert", None), (25, "clear", None)]


def test_the_drawing_and_the_summary(finder):
    flow = Flow(finder, [GATE], [Zone("hall", waiting=True)], smoothing=0)
    *_, last = play(flow, walk((0, 20, 30), (2, 160, 30)))
    changed = (flow.draw() != last.picture).any(axis=2)
    assert (tuple(flow.draw()[110, 96]), changed[28:33, 60].any(), changed[110, 40]) == (
        LINE_COLOUR,
        True,
        False,
    )
    assert flow.summary().splitlines() == [
        "camera: 2.0 s, of which 2.0 s counted",
        "  line gate: 1 in, 0 out",
        "  zone hall: mean 1.0, peak 1.0 at 0.0 s; median wait 1.1 s, longest 2.0 s",
    ]


def test_mistakes_get_one_line(counter):
    for settings, cause in (
        ({"lines": [GATE]}, "line: needs a model that finds"),
        ({"hold": -1}, "hold: expected"),
    ):
        with pytest.raises(edgecount.InputError, match=f"^Flow: {cause}"):
            Flow(counter, **settings)
    with pytest.raises(edgecount.InputError, match="seconds"):
        Flow(counter).update(scene(), float("nan"))


def test_the_manuals_snippet_runs_without_the_live_extra(finder, tmp_path):
    (snippet,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/flow.md").read_text(), re.DOTALL)
    clip = film([people_at(*places) for _, places in walk((0, 20, 60), (2, 170, 60), rate=10)])
    snippet = snippet.replace("door.mp4", clip).replace("load()", f"load({str(finder.path)!r})")
    env = without(tmp_path, "paho", "prometheus_client")
    done = run(
        sys.executable, "-c", snippet, env=env | {"PYTHONPATH": ":".join([env["PYTHONPATH"], *sys.path])}
    )
    assert "line door: 1 in, 0 out" in done.stdout, done.stderr
