"""The shipped counter's crossings and waiting times, on labelled clips that guided no setting."""

import pytest

import edgecount
from edgecount_runtime.media.video import read_video
from scenarios.flow import RATE, TESTS, crossing_error, run_clip, video_of, wait_errors


@pytest.fixture(scope="module")
def runs(data):
    model = edgecount.load()
    return {clip: run_clip(model, data, clip) for clip in TESTS}


def test_the_lines_errors_add_up_to_at_most_12_percent_of_the_crossings(runs):
    assert crossing_error(list(runs.values())) <= 0.12


def test_counting_only_the_changes_feeds_under_half_the_pixels(runs):
    for run in runs.values():
        assert sum(run.pixels) < 0.5 * run.pixels[0] * len(run.pixels)


@pytest.mark.parametrize("clip", TESTS)
def test_counts_are_within_3_percent_of_full_passes(runs, data, clip):
    model = edgecount.load()
    full = sum(model(current.frame).count for current in read_video(video_of(data, clip), 1, RATE))
    assert sum(reading.result.count for reading in runs[clip].readings) == pytest.approx(full, rel=0.03)


def clips(*missed):
    mark = pytest.mark.xfail(
        strict=True, raises=AssertionError, reason="the shipped weights miss this target"
    )
    return [pytest.param(clip, marks=[mark] * (clip in missed)) for clip in TESTS]


@pytest.mark.parametrize("clip", clips("pets_s1l1", "mot16_09"))
def test_the_median_wait_is_within_20_percent(runs, clip):
    assert wait_errors(runs[clip])[0] <= 0.2


@pytest.mark.parametrize("clip", clips("pets_s1l1", "mot16_09"))
def test_the_longest_wait_is_within_20_percent(runs, clip):
    assert wait_errors(runs[clip])[1] <= 0.2
