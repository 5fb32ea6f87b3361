"""One camera's frames to readings."""

import math
import time
from collections.abc import Iterator

from edgecount_runtime.analytics.health import Health
from edgecount_runtime.analytics.zones import ZoneMeter
from edgecount_runtime.errors import InputError
from edgecount_runtime.live.readings import Reading, camera_off
from edgecount_runtime.live.site import Camera
from edgecount_runtime.media.address import is_live
from edgecount_runtime.media.sources import DEFAULT_RATE
from edgecount_runtime.media.stream import read_stream
from edgecount_runtime.media.video import VideoFrame, read_video
from edgecount_runtime.predictor import Predictor

_RETRY_SECONDS = 1


def read_camera(camera: Camera, model: Predictor) -> Iterator[Reading]:
    """A reading for each frame and each failure. A file ends; a live source is tried for ever."""
    meters = {zone.name: ZoneMeter(zone, camera, model) for zone in camera.zones}
    health = Health(camera)
    for current in _live_frames(camera) if is_live(camera.source) else _file_frames(camera, model.threads):
        reading = camera_off(camera)
        if isinstance(current, InputError):
            reading = reading._replace(status="lost", error=str(current))
        else:
            frame, number, seconds, _ = current
            status = health.check(frame, seconds)
            reading = reading._replace(status=status, frame=frame, number=number, seconds=seconds)
            if status == "ok":
                result = model(frame)
                zones = {name: meter.read(frame, result, seconds) for name, meter in meters.items()}
                reading = reading._replace(result=result, zones=zones)
        if reading.status != "ok":
            for meter in meters.values():
                meter.reset()
        yield reading


def _live_frames(camera: Camera) -> Iterator[VideoFrame | InputError]:
    """Numbers and times run on from one connection to the next."""
    start, number = time.monotonic(), 0
    while True:
        retry = time.monotonic() + _RETRY_SECONDS
        try:
            for current in read_stream(camera.source, camera.rate or DEFAULT_RATE, camera.timeout):
                yield current._replace(number=number, seconds=time.monotonic() - start)
                number += 1
        except InputError as error:
            yield error
        time.sleep(max(0, retry - time.monotonic()))


def _file_frames(camera: Camera, threads: int) -> Iterator[VideoFrame | InputError]:
    """Every frame; with a rate, the first in each of its periods."""
    last_period = None
    try:
        for current in read_video(camera.source, threads):
            period = math.floor(current.seconds * camera.rate + 1e-6) if camera.rate else current.number
            if period != last_period:
                last_period = period
                yield current
    except InputError as error:
        yield error
