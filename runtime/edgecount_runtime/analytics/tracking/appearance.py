"""What a frame shows of the people under its heads: how they move, and the colours that they wear."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.media.images import Frame

Places = NDArray[np.complex128]
"""x + yj, in a frame's pixels."""

_PIXELS = 384 * 288
_FLOW_WINDOW, _FLOW_LEVELS = (9, 9), 3
_SHOULDERS = 0.8j
"""From a head's centre, in its sides. Here the person fills the flow's window, and not the background."""
_PATCHES = np.array(
    [
        [-0.15, 0.15, -0.15j, 0.15j],
        [1.1j - 0.35, 1.1j + 0.35, 1.2j, 1.6j],
        [1.9j - 0.3, 1.9j + 0.3, 2.2j, 2.5j],
    ]
)
"""Points on the head, the chest and the waist."""
COLOURS = 3 * len(_PATCHES)


class Picture:
    """A small copy of a frame, so that the work does not grow with the camera's size."""

    def __init__(self, frame: Frame) -> None:
        height, width, _ = frame.shape
        self.size = width, height
        self._scale = min(1, math.sqrt(_PIXELS / (width * height)))
        self._colour = cv2.resize(frame, [math.ceil(side * self._scale) for side in self.size])
        self._grey = cv2.cvtColor(self._colour, cv2.COLOR_BGR2GRAY)

    def colours(self, places: Places, sizes: NDArray[np.float64]) -> NDArray[np.float32]:
        """A row for each head."""
        columns, rows = self._points(places[:, None, None] + sizes[:, None, None] * _PATCHES)
        sampled = self._colour[rows.astype(np.intp), columns.astype(np.intp)]
        return np.asarray(sampled.mean(axis=2, dtype=np.float32).reshape(len(places), -1))

    def moves_since(
        self, before: "Picture", places: Places, sizes: NDArray[np.float64]
    ) -> tuple[Places, NDArray[np.bool_]]:
        """How far each head has come, by optical flow, and whether that could be told."""
        now = np.column_stack(self._points(places + sizes * _SHOULDERS)).astype(np.float32)
        stop = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05
        then, found, _ = cv2.calcOpticalFlowPyrLK(
            self._grey,
            before._grey,
            now,
            now.copy(),
            winSize=_FLOW_WINDOW,
            maxLevel=_FLOW_LEVELS,
            criteria=stop,
        )
        return (now - then) @ np.array([1, 1j]) / self._scale, found.ravel() > 0

    def _points(self, places: Places) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The nearest x and y inside the small copy."""
        height, width = self._grey.shape
        return (places.real * self._scale).clip(0, width - 1), (places.imag * self._scale).clip(0, height - 1)
