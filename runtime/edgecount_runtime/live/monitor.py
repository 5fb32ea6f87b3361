"""Running a site: a thread for each camera, and every output."""

import logging
import queue
import sys
import threading
import traceback
from contextlib import ExitStack, closing, redirect_stderr

from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.live.camera import read_camera
from edgecount_runtime.live.readings import Reading, camera_off
from edgecount_runtime.live.site import Camera, Site
from edgecount_runtime.live.state import Board
from edgecount_runtime.live.web import Server
from edgecount_runtime.media.address import is_live
from edgecount_runtime.outputs.metrics import Metrics
from edgecount_runtime.outputs.mqtt import Publisher
from edgecount_runtime.outputs.printing import FORMATS
from edgecount_runtime.outputs.writer import NonBlockingWriter
from edgecount_runtime.predictor import Predictor

_FAREWELL_SECONDS = 0.3

log = logging.getLogger(__name__)


class Monitor:
    def __init__(self, site: Site, model: Predictor, output: str, *, needs_reader: bool) -> None:
        """With `needs_reader` it stops when standard output's pipe closes, as after `| head`."""
        self._site, self._model, self._format = site, model, FORMATS[output]
        self._board = Board(site.cameras)
        self._output = NonBlockingWriter(
            sys.stdout.fileno(), "standard output", self.stop if needs_reader else None
        )
        self.unfinished = {camera.name for camera in site.cameras}
        self._publisher: Publisher | None = None
        # An ended camera's name, or None to stop. Unlike an Event, a signal handler may use this.
        self._news: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._publishing = threading.Lock()
        self._stopped = self._failed = False

    def run(self) -> bool:
        """Run until `stop`, or until every source has ended. False if a file was not done whole.

        The threads of `unfinished` cameras are not waited for.
        """
        with ExitStack() as stack:
            logs = stack.enter_context(
                redirect_stderr(NonBlockingWriter(sys.stderr.fileno(), "standard error"))
            )
            stack.callback(logs.drain, _FAREWELL_SECONDS)
            stack.callback(self._output.drain, _FAREWELL_SECONDS)
            if self._site.mqtt:
                self._publisher = Publisher(self._site.mqtt, self._site.cameras, self._model.card.task)
                stack.enter_context(closing(self._publisher))
            if self._site.web:
                metrics = Metrics(self._board, self._output, self._publisher)
                stack.enter_context(closing(Server(self._site.web, self._board, metrics.text)))
            stack.callback(self._turn_off)
            for camera in self._site.cameras:
                threading.Thread(target=self._watch, args=[camera], daemon=True).start()
            while self.unfinished and (ended := self._news.get()):
                self.unfinished.remove(ended)
        files = {camera.name for camera in self._site.cameras if not is_live(camera.source)}
        return not (self._failed or files & self.unfinished)

    def stop(self) -> None:
        self._news.put(None)

    def _watch(self, camera: Camera) -> None:
        live = is_live(camera.source)
        try:
            for reading in read_camera(camera, self._model):
                before = self._board.latest[camera.name]
                self._publish(reading)
                _log_change(reading, before, live)
                if text := self._format(reading, before, self._model.card.name):
                    self._output.write(text)
                # A file can wait for a slow reader, and so loses no record.
                if not live and (not self._output.drain() or reading.error):
                    self._failed = True
            self._publish(camera_off(camera))
            self._news.put(camera.name)
        except Exception as error:  # the lights must not keep the last value of a dead thread
            if not isinstance(error, EdgecountError):
                traceback.print_exc()
            log.error("%s: %s", camera.name, error)
            self._failed = True
            self.stop()

    def _publish(self, reading: Reading) -> None:
        with self._publishing:
            if not self._stopped:
                self._board.update(reading)
                if self._publisher:
                    self._publisher.publish(reading)

    def _turn_off(self) -> None:
        with self._publishing:
            self._stopped = True
        if self._publisher:
            for camera in self._site.cameras:
                self._publisher.publish(camera_off(camera))


def _log_change(reading: Reading, before: Reading, live: bool) -> None:
    name = reading.camera.name
    if reading.error and not live:
        log.error("%s", reading.error)
    elif reading.status == "ok" and before.status not in ("ok", "off"):
        log.info("%s: is back", name)
    elif reading.status not in ("ok", before.status):
        log.warning("%s: is %s%s", name, reading.status, f": {reading.error}" if reading.error else "")
