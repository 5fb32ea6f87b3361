"""How frames are taken from a source."""

from pathlib import Path
from typing import Annotated, Literal

import cv2
from msgspec import Meta

from edgecount_runtime.media.images import Frame
from edgecount_runtime.settings import Seconds, Secret, Table

MIN_RATE, DEFAULT_RATE, MAX_RATE = 0.1, 2.0, 1000.0
FULL_PASS_EVERY = 10.0
MAX_CAMERA_SIDE = 16_384

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}

Rate = Annotated[float, Meta(ge=MIN_RATE, le=MAX_RATE)]
Side = Annotated[int, Meta(ge=1, le=MAX_CAMERA_SIDE)]


class Capture(Table, kw_only=True):
    rate: Rate | None = None
    """Frames a second to take. By default, `DEFAULT_RATE` from a live source and all of a file's."""
    rotate: Literal[0, 90, 180, 270] = 0
    """Degrees clockwise."""
    timeout: Annotated[float, Meta(ge=1, le=600)] = 4
    password: Secret | None = None
    ca_file: Path | None = None
    size: tuple[Side, Side] | None = None
    """The width and height to ask of a V4L2 camera."""
    fps: Rate | None = None
    """The frame rate to ask of a V4L2 camera."""
    full_pass_every: Seconds = FULL_PASS_EVERY
    """Between full passes, only what has changed is counted. With 0, every frame is counted whole."""

    def upright(self, frame: Frame) -> Frame:
        return cv2.rotate(frame, _TURNS[self.rotate]) if self.rotate else frame
