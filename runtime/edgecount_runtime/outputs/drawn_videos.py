"""Each recording again, with its zones, lines and trails."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from edgecount_runtime.errors import FileError
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.video import VideoFrame, writing_video
from edgecount_runtime.outputs.draw_flow import FlowPainter
from edgecount_runtime.outputs.drawings import Drawings
from edgecount_runtime.outputs.output import CameraInfo, Output, Reading

_NOMINAL_FPS = 25
"""For the encoder's bit rate alone. Each frame keeps its own time."""

log = logging.getLogger(__name__)


class DrawnVideos(Output):
    def __init__(self, folder: Path, recordings: Sequence[CameraInfo]) -> None:
        self._folder, self._drawings = folder, Drawings(folder)
        self._painters = {camera.name: FlowPainter(camera) for camera in recordings}
        self._videos: dict[str, tuple[Path, ExitStack, Callable[[Frame, float], None]]] = {}
        self._failed = False

    def send(self, reading: Reading) -> None:
        if reading.camera not in self._painters:
            return
        try:
            if reading.picture is not None:
                self._add(reading)
            elif reading.status == "off" and reading.camera in self._videos:
                path, stack, _ = self._videos.pop(reading.camera)
                stack.close()
                log.info("%s: is drawn in %s", reading.camera, path)
        except OSError as error:  # the counting goes on without its drawing
            log.error("%s: not drawn: %s", reading.source, FileError(self._folder, error))
            self._failed = True
            del self._painters[reading.camera]
            if video := self._videos.pop(reading.camera, None):
                with suppress(OSError), video[1]:
                    raise  # through the writer, which then deletes its part of a file

    def flush(self) -> bool:
        return not self._failed

    def _add(self, reading: Reading) -> None:
        painter, seconds = self._painters[reading.camera], reading.time or 0
        painter.add(reading)
        drawn = painter.paint(reading)
        if reading.camera not in self._videos:
            path, stack = self._drawings.path_for(Path(Path(reading.source).name), ".mp4"), ExitStack()
            add = stack.enter_context(writing_video(path, VideoFrame(drawn, 0, seconds, _NOMINAL_FPS)))
            self._videos[reading.camera] = path, stack, add
        self._videos[reading.camera][2](drawn, seconds)
