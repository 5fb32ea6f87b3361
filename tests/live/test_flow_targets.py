"""The shipped counter's crossings and waiting times, on labelled clips that guided no setting."""

import pytest

import edgecount
from scenarios.flow import TESTS, crossing_error, run_clip, wait_errors


@pytest.fixture(scope="module")
def runs(data):
    model = edgecount.load()
    return {clip: run_clip(model, data, clip) for clip in TESTS}


def test_the_lines_errors_add_up_to_at_most_12_percent_of_the_crossings(runs):
    assert crossing_error(list(runs.values())) <= 0.12


def clips(*missed):
    mark = pytest.mark.xfail(
        strict=True, raises=AssertionError, reason="the shipped weights miss this target"
    )
    return [pytest.param(clip, marks=[mark] * (clip in missed)) for clip in TESTS]


@pytest.mark.parametrize("clip", clips("mot16_09"))
def test_the_median_wait_is_within_20_percent(runs, clip):
    assert wait_errors(runs[clip])[0] <= 0.2


@pytest.mark.parametrize("clip", clips("pets_s1l1", "mot16_09"))
def test_the_longest_wait_is_within_20_percent(runs, clip):
    assert wait_errors(runs[clip])[1] <= 0.2
