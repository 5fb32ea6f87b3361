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


@pytest.mark.parametrize("clip", TESTS)
def test_the_median_wait_is_within_20_percent(runs, clip):
    assert wait_errors(runs[clip])[0] <= 0.2


@pytest.mark.parametrize("clip", TESTS)
def test_the_longest_wait_is_within_20_percent(runs, clip):
    assert wait_errors(runs[clip])[1] <= 0.2
