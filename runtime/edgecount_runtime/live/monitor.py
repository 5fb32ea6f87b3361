"""Running a site: a thread for each camera, and its readings to every output."""

import logging
import queue
import threading
import traceback
from collections.abc import Sequence

from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.live.camera import blank_reading, read_camera
from edgecount_runtime.live.site import Camera
from edgecount_runtime.outputs.output import Output, Reading
from edgecount_runtime.predictor import Predictor

log = logging.getLogger(__name__)


class Monitor:
    def __init__(self, cameras: list[Camera], model: Predictor) -> None:
        self._cameras, self._model = cameras, model
        self.unfinished = {camera.name for camera in cameras}
        self._outputs: Sequence[Output] = ()
        # An ended camera's name, or None to stop. Unlike an Event, a signal handler may use this.
        self._ended: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._sending = threading.RLock()
        self._failed = False

    def run(self, outputs: Sequence[Output]) -> bool:
        """Run until `stop`, or until every source has ended. False if a file was not done whole.

        The threads of `unfinished` cameras are not waited for.
        """
        self._outputs = outputs
        for camera in self._cameras:
            self._send(blank_reading(camera, "off"))
            threading.Thread(target=self._watch, args=[camera], daemon=True).start()
        while self.unfinished and (ended := self._ended.get()):
            self.unfinished.remove(ended)
        with self._sending:
            for camera in self._cameras:
                self._send(blank_reading(camera, "off"))
            self._outputs = ()
        files = {camera.name for camera in self._cameras if not camera.source.is_live}
        return not (self._failed or files & self.unfinished)

    def stop(self) -> None:
        self._ended.put(None)

    def _watch(self, camera: Camera) -> None:
        try:
            for reading in read_camera(camera, self._model):
                self._send(reading)
                # A file can wait for a slow reader, and so loses no record.
                if not reading.live and (not all(one.flush() for one in self._outputs) or reading.error):
                    self._failed = True
            self._send(blank_reading(camera, "off"))
            self._ended.put(camera.name)
        except Exception as error:  # the lights must not keep the last value of a dead thread
            if not isinstance(error, EdgecountError):
                traceback.print_exc()
            log.error("%s: %s", camera.name, error)
            self._failed = True
            self.stop()

    def _send(self, reading: Reading) -> None:
        with self._sending:
            for output in self._outputs:
                output.send(reading)
