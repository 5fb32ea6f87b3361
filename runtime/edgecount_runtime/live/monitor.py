"""Running a site: a thread for each camera, and its readings to every output."""

import logging
import math
import queue
import threading
import time
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.live.camera import read_camera
from edgecount_runtime.live.camera_meter import blank_reading
from edgecount_runtime.live.camera_state import CameraState
from edgecount_runtime.live.site import Camera, Layout
from edgecount_runtime.outputs.output import Output, Reading
from edgecount_runtime.pool import shared_by
from edgecount_runtime.predictor import Predictor

_TICK_SECONDS = 0.25
_SHORTEST_LOOP_SECONDS = 1

log = logging.getLogger(__name__)


class Monitor:
    def __init__(self, cameras: list[Camera], model: Predictor, loop: bool = False) -> None:
        """With `loop`, recordings play at their own speed, again and again."""
        self._cameras, self._model, self._loop = cameras, shared_by(len(cameras), model), loop
        self.unfinished = {camera.name for camera in cameras}
        self._outputs: Sequence[Output] = ()
        self._states: Mapping[str, CameraState] = {}
        # An ended camera's name, or None to stop. Unlike an Event, a signal handler may use this.
        self._ended: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._sending = threading.RLock()
        self._expiries: dict[str, float] = {}
        self._failed = False

    def run(self, outputs: Sequence[Output], states: Mapping[str, CameraState]) -> bool:
        """Run until `stop`, or until every source has ended. False if a file was not done whole.

        The threads of `unfinished` cameras are not waited for.
        """
        self._outputs, self._states = outputs, states
        for camera in self._cameras:
            self._send(blank_reading(camera, "off"))
            threading.Thread(target=self._watch, args=[camera], daemon=True).start()
        while self.unfinished:
            with suppress(queue.Empty):
                if (ended := self._ended.get(timeout=_TICK_SECONDS)) is None:
                    break
                self.unfinished.remove(ended)
            self._expire()
        with self._sending:
            for camera in self._cameras:
                self._send(blank_reading(camera, "off"))
            self._outputs = ()
        files = {camera.name for camera in self._cameras if not (camera.source.is_live or self._loop)}
        return not (self._failed or files & self.unfinished)

    def stop(self) -> None:
        self._ended.put(None)

    def redraw(self, camera: Camera, layout: Layout) -> None:
        """Give a running camera other zones, lines and ignored areas."""
        with self._sending:
            camera.redraw(layout)
            for output in self._outputs:
                output.redraw()

    def _readings(self, camera: Camera) -> Iterator[Reading]:
        if camera.source.is_live or not self._loop:
            yield from read_camera(camera, self._model)
            return
        while True:
            start = None
            for reading in read_camera(camera, self._model):
                if reading.time is not None:
                    start = start or time.monotonic() - reading.time
                    _sleep_until(start + reading.time)
                yield reading
            if start is None:  # it has no frame
                return
            _sleep_until(start + _SHORTEST_LOOP_SECONDS)
            yield blank_reading(camera, "off")

    def _watch(self, camera: Camera) -> None:
        try:
            for reading in self._readings(camera):
                with self._sending:
                    self._send(reading)
                    self._set_expiry(camera, reading)
                # A file can wait for a slow reader, and so loses no record.
                if not reading.live and (not self._flush() or reading.error):
                    self._failed = True
            self._send(blank_reading(camera, "off"))
            if not self._flush():
                self._failed = True
            self._ended.put(camera.name)
        except Exception as error:  # the lights must not keep the last value of a dead thread
            if not isinstance(error, EdgecountError):
                traceback.print_exc()
            log.error("%s: %s", camera.name, error)
            self._failed = True
            self.stop()

    def _flush(self) -> bool:
        delivered = [output.flush() for output in self._outputs]
        return all(delivered)

    def _set_expiry(self, camera: Camera, reading: Reading) -> None:
        self._expiries.pop(camera.name, None)
        if reading.live and reading.result:
            # The next reading will take the model about as long as this one did.
            model_seconds = max(0, time.time() - reading.timestamp)
            self._expiries[camera.name] = time.monotonic() + camera.lifetime + model_seconds

    def _expire(self) -> None:
        with self._sending:
            for camera in self._cameras:
                if self._expiries.get(camera.name, math.inf) < time.monotonic():
                    del self._expiries[camera.name]
                    self._send(blank_reading(camera, "stale"))

    def _send(self, reading: Reading) -> None:
        with self._sending:
            reading = self._states[reading.camera].complete(reading)
            for output in self._outputs:
                output.send(reading)


def _sleep_until(moment: float) -> None:
    time.sleep(max(0, moment - time.monotonic()))
