"""One camera's frames to readings."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

from edgecount_runtime.analytics.health import Health, Status
from edgecount_runtime.analytics.zones import ZoneReading
from edgecount_runtime.errors import InputError
from edgecount_runtime.live.site import Camera
from edgecount_runtime.live.zone_meter import ZoneMeter
from edgecount_runtime.media.sources import DEFAULT_RATE
from edgecount_runtime.media.stream import read_stream
from edgecount_runtime.media.video import VideoFrame, read_video
from edgecount_runtime.outputs.output import Reading
from edgecount_runtime.predictor import Predictor

_RETRY_SECONDS = 1


def read_camera(camera: Camera, model: Predictor) -> Iterator[Reading]:
    """A reading for each frame and each failure. A file ends; a live source is tried for ever."""
    meters = {zone.name: ZoneMeter(zone, camera, model) for zone in camera.zones}
    health = Health(camera.min_detail, camera.frozen_after, camera.still_after)
    for current in _live_frames(camera) if camera.source.is_live else _file_frames(camera, model.threads):
        if isinstance(current, InputError):
            reading = replace(blank_reading(camera, "lost"), error=str(current))
        else:
            frame, number, seconds, _ = current
            reading = blank_reading(camera, health.check(frame, seconds))
            reading = replace(reading, picture=frame, frame=number, time=round(seconds, 3))
            if reading.status == "ok":
                result = model(frame)
                zones = {name: meter.read(frame, result, seconds) for name, meter in meters.items()}
                reading = replace(reading, result=result, zones=zones)
        if reading.status != "ok":
            for meter in meters.values():
                meter.reset()
        yield reading


def blank_reading(camera: Camera, status: Status) -> Reading:
    """A reading, as of now, in which every zone is unknown."""
    return Reading(
        str(camera.source),
        camera=camera.name,
        live=camera.source.is_live,
        status=status,
        timestamp=time.time(),
        zones={zone.name: ZoneReading() for zone in camera.zones},
    )


def _live_frames(camera: Camera) -> Iterator[VideoFrame | InputError]:
    """Numbers and times run on from one connection to the next."""
    start, number = time.monotonic(), 0
    while True:
        retry = time.monotonic() + _RETRY_SECONDS
        try:
            for current in read_stream(
                camera.source.reveal(camera.password), camera.rate or DEFAULT_RATE, camera.timeout
            ):
                yield current._replace(number=number, seconds=time.monotonic() - start)
                number += 1
        except InputError as error:
            yield error
        time.sleep(max(0, retry - time.monotonic()))


def _file_frames(camera: Camera, threads: int) -> Iterator[VideoFrame | InputError]:
    """Every frame; with a rate, the first in each of its periods."""
    last_period = None
    try:
        for current in read_video(camera.source.reveal(), threads):
            period = math.floor(current.seconds * camera.rate + 1e-6) if camera.rate else current.number
            if period != last_period:
                last_period = period
                yield current
    except InputError as error:
        yield error
