"""What `watch` does for a camera, for a program's own frames."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from PIL.Image import Image

from edgecount_runtime.analytics.lines import Line
from edgecount_runtime.analytics.zones import Zone
from edgecount_runtime.errors import InputError
from edgecount_runtime.live.camera_meter import CameraMeter
from edgecount_runtime.live.camera_state import CameraState
from edgecount_runtime.live.site import Camera, checked, unmet_needs
from edgecount_runtime.media.images import Frame, check_frame
from edgecount_runtime.outputs.draw_flow import FlowPainter
from edgecount_runtime.outputs.output import Reading
from edgecount_runtime.outputs.summary import Summary
from edgecount_runtime.predictor import Predictor


class Flow:
    """Counts crossings, times waits and raises alerts in one camera's frames.

    Args:
        model: From `edgecount.load`. Lines and waiting times need one that finds heads.
        lines: The counting lines.
        zones: By default one, named `all`, for the whole picture.
        **settings: Other keys of a site file's camera, such as `ignore` and `smoothing`.

    Raises:
        InputError: A setting is wrong, or needs another model.

    Example:
        >>> flow = edgecount.Flow(edgecount.load(), lines=[edgecount.Line("door", [(0.5, 1), (0.5, 0)])])
        >>> for number, frame in enumerate(frames):
        ...     reading = flow.update(frame, seconds=number / 10)
        >>> reading.lines["door"]
        Crossings(entered=12, exited=9)
    """

    def __init__(
        self, model: Predictor, lines: Sequence[Line] = (), zones: Sequence[Zone] = (), **settings: Any
    ) -> None:
        table = {"name": "camera", "source": "frames", "line": lines, "zone": zones or [Zone("all")]}
        plain = msgspec.to_builtins(table | settings, enc_hook=lambda array: array.tolist())
        self._camera = camera = checked(plain, Camera, Path("Flow"))
        for problem in unmet_needs(camera, model.card):
            raise InputError("Flow", problem)
        self._meter, self._state = CameraMeter(camera, model), CameraState(camera)
        self._painter, self._summary = FlowPainter(camera), Summary(camera)
        self._frames = 0

    def update(self, frame: Image | Frame, seconds: float) -> Reading:
        """Take the next frame. Following people takes about 7 a second.

        Args:
            frame: A uint8 BGR array as OpenCV gives, or a PIL image.
            seconds: When it was taken, on any clock. A time that goes back starts a new recording.

        Returns:
            Its `status`, `result`, `zones`, `lines`, `events` and `tracks`.
        """
        if not math.isfinite(seconds):
            raise InputError("seconds", "must be a number")
        if self._summary.latest and round(seconds, 3) < (self._summary.latest.time or 0):
            self._meter.interrupt()
        upright = self._camera.upright(check_frame(frame))
        reading = self._state.complete(self._meter.read(upright, self._frames, float(seconds)))
        self._frames += 1
        self._painter.add(reading)
        self._summary.add(reading)
        return reading

    def draw(self) -> Frame:
        """A copy of the latest frame, with the zones, lines and trails."""
        if not self._summary.latest:
            raise InputError("Flow", "has had no frame to draw")
        return self._painter.paint(self._summary.latest)

    def summary(self) -> str:
        """The lines' totals, and each zone's mean, peak and waits so far."""
        return str(self._summary)
