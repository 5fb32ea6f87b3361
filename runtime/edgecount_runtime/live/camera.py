"""One camera's frames to readings."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from edgecount_runtime.errors import InputError, LoginError
from edgecount_runtime.live.camera_meter import CameraMeter, blank_reading
from edgecount_runtime.live.pace import Pace
from edgecount_runtime.live.site import Camera
from edgecount_runtime.media.capture import DEFAULT_RATE
from edgecount_runtime.media.sources import read_frames
from edgecount_runtime.media.video import VideoFrame
from edgecount_runtime.outputs.output import Reading
from edgecount_runtime.predictor import Predictor

RETRY_SECONDS = 1, 2, 4
LOGIN_RETRY_SECONDS = 60, 240, 960, 1800
"""Cameras lock an account after about five wrong passwords in half an hour."""

_STEADY_SECONDS = 10
"""A connection that lasts so long starts the back-off afresh."""
_SLOW_RATE = 2.5
_OVERLOADED = "%s: this machine cannot keep up, and counts %.1f of %g frames a second"

T = TypeVar("T")

log = logging.getLogger(__name__)


def read_camera(camera: Camera, model: Predictor) -> Iterator[Reading]:
    """A reading for each frame and each failure. A file ends; a live source is tried for ever."""
    meter, pace, warned = CameraMeter(camera, model), Pace(), False
    frames = _live_frames(camera) if camera.source.is_live else _file_frames(camera, model.threads)
    for current, decoding_seconds in _with_cpu_seconds(frames):
        if isinstance(current, InputError):
            meter.interrupt()
            pace = Pace()
            yield replace(blank_reading(camera, "lost"), error=str(current))
            continue
        start, was_overloaded, wanted = time.monotonic(), pace.overloaded, camera.rate or DEFAULT_RATE
        reading = meter.read(current.frame, current.number, current.seconds, current.key_age)
        pace.add(current.seconds, decoding_seconds + time.monotonic() - start, wanted)
        if reading.live:
            reading = replace(reading, rate=pace.rate, overloaded=pace.overloaded)
        yield reading
        if reading.overloaded and not was_overloaded:
            log.warning(_OVERLOADED, camera.name, pace.rate, wanted)
        if camera.follows_people and not warned and pace.is_settled and (pace.rate or 0) < _SLOW_RATE:
            warned = True
            log.warning(
                "%s: at %.1f frames a second, people who walk are lost track of", camera.name, pace.rate
            )


def _with_cpu_seconds(items: Iterator[T]) -> Iterator[tuple[T, float]]:
    """Each, and the work of making it. Waiting for it is left out."""
    start = time.thread_time()
    for item in items:
        yield item, time.thread_time() - start
        start = time.thread_time()


def _live_frames(camera: Camera) -> Iterator[VideoFrame | InputError]:
    """Numbers and times run on from one connection to the next."""
    start, number, failures, refusals = time.monotonic(), 0, 0, 0
    while True:
        tried = time.monotonic()
        try:
            for current in read_frames(camera.source, camera, threads=1):
                yield current._replace(number=number, seconds=time.monotonic() - start)
                number, refusals = number + 1, 0
                if current.seconds >= _STEADY_SECONDS:
                    failures = 0
        except LoginError as error:
            wait, refusals = _nth(LOGIN_RETRY_SECONDS, refusals), refusals + 1
            yield LoginError(error.args[0], f"{error.args[1]}; the next try is in {wait // 60} min")
        except InputError as error:
            wait, failures = _nth(RETRY_SECONDS, failures), failures + 1
            yield error
        time.sleep(max(0, tried + wait - time.monotonic()))


def _nth(waits: tuple[int, ...], number: int) -> int:
    return waits[min(number, len(waits) - 1)]


def _file_frames(camera: Camera, threads: int) -> Iterator[VideoFrame | InputError]:
    try:
        yield from read_frames(camera.source, camera, threads)
    except InputError as error:
        yield error
