import itertools

import pytest

import edgecount
from edgecount_runtime.live.camera import read_camera
from edgecount_runtime.live.pace import Pace
from edgecount_runtime.live.site import Camera
from edgecount_runtime.media.address import Address


def verdicts(*stretches, wanted=7):
    """Each stretch is 60 frames, given as the seconds between them and the seconds of their work."""
    pace, seconds = Pace(), 0
    for interval, work in stretches:
        for _ in range(60):
            pace.add(seconds := seconds + interval, work, wanted)
        assert pace.rate == pytest.approx(1 / interval)
        yield pace.overloaded


def test_a_machine_that_is_too_slow_is_overloaded_until_it_has_clearly_caught_up():
    nearly = 1 / 6.2, 0.15
    assert list(verdicts((1 / 7, 0.13), nearly, (0.25, 0.24), nearly, (1 / 7, 0.1))) == [0, 0, 1, 1, 0]


def test_a_camera_that_sends_few_frames_is_not_the_machines_fault():
    assert list(verdicts((1, 0.05))) == [False]


def test_a_live_reading_says_that_its_rate_is_out_of_reach(keep, mjpeg, caplog):
    door = Camera("door", Address(mjpeg.url), rate=1000, full_pass_every=0)
    readings = list(itertools.islice(keep(read_camera(door, edgecount.load(threads=1))), 32))
    assert (readings[0].overloaded, readings[0].rate) == (False, None)
    assert readings[-1].overloaded
    assert 0 < readings[-1].rate < 100
    assert caplog.text.count("door: this machine cannot keep up") == 1
