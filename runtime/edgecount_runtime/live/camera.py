"""One camera's frames to readings."""

import logging
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from edgecount_runtime.errors import InputError, LoginError
from edgecount_runtime.live.camera_meter import CameraMeter, blank_reading
from edgecount_runtime.live.site import Camera
from edgecount_runtime.media.sources import read_frames
from edgecount_runtime.media.video import VideoFrame
from edgecount_runtime.outputs.output import Reading
from edgecount_runtime.predictor import Predictor

RETRY_SECONDS = 1, 2, 4
LOGIN_RETRY_SECONDS = 60, 240, 960, 1800
"""Cameras lock an account after about five wrong passwords in half an hour."""

_STEADY_SECONDS = 10
"""A connection that lasts so long starts the back-off afresh."""
_SLOW_RATE, _TIMED_FRAMES = 2.5, 30

log = logging.getLogger(__name__)


def read_camera(camera: Camera, model: Predictor) -> Iterator[Reading]:
    """A reading for each frame and each failure. A file ends; a live source is tried for ever."""
    meter, times, warned = CameraMeter(camera, model), deque[float](maxlen=_TIMED_FRAMES), False
    for current in _live_frames(camera) if camera.source.is_live else _file_frames(camera, model.threads):
        if isinstance(current, InputError):
            meter.interrupt()
            times.clear()
            yield replace(blank_reading(camera, "lost"), error=str(current))
            continue
        yield meter.read(current.frame, current.number, current.seconds)
        times.append(current.seconds)
        if camera.follows_people and not warned and len(times) == _TIMED_FRAMES:
            rate = (len(times) - 1) / (times[-1] - times[0])
            if warned := rate < _SLOW_RATE:
                log.warning(
                    "%s: at %.1f frames a second, people who walk are lost track of", camera.name, rate
                )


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
