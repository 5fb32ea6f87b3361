"""The page's JPEGs. Each is drawn at the size that is asked for, since that is most of a page's cost."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.media.images import Frame
from edgecount_runtime.outputs.draw import overlay
from edgecount_runtime.results import Result

MAX_SIDE = 960

_EMPTY_HEAT = 0.5
"""A place is not coloured if its people add up to less, over all the seconds."""


def live_picture(frame: Frame, result: Result | None, width: int) -> bytes:
    picture, scale = _shrunk(frame, width)
    return _jpeg(overlay(picture, result, scale))


def heat_picture(frame: Frame, people: NDArray[np.float32], width: int) -> bytes:
    """The frame in grey, coloured from blue to red up to the busiest place."""
    picture, _ = _shrunk(frame, width)
    spread = cv2.GaussianBlur(people, (0, 0), 0.8)
    share = np.sqrt(spread.clip(0) / max(spread.max(), _EMPTY_HEAT))  # so that a path shows beside a queue
    share = cv2.resize(share, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC).clip(0, 1)
    colours = cv2.applyColorMap((255 * share).astype(np.uint8), cv2.COLORMAP_TURBO)
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    cover = np.clip(4 * share - 0.4, 0, 0.65, dtype=np.float32)
    return _jpeg(np.asarray(cv2.blendLinear(colours, grey, cover, 1 - cover)))


def _shrunk(frame: Frame, width: int) -> tuple[Frame, float]:
    size = frame.shape[1::-1]
    scale = min(1, MAX_SIDE / max(size), width / size[0])
    return np.asarray(cv2.resize(frame, [math.ceil(side * scale) for side in size])), scale


def _jpeg(picture: Frame) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
