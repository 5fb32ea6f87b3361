"""Random changes to a frame that carry its head points along.

Points here are fractions of the frame, from 0 to 1, so resizing leaves them alone.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgecount_runtime.images import Frame


class View(NamedTuple):
    frame: Frame
    points: NDArray[np.float32]


def mirror(view: View) -> View:
    return View(cv2.flip(view.frame, 1), np.abs(view.points - np.array([1, 0], np.float32)))


def random_window(view: View, rng: Generator, strength: float, *, keep_all: bool) -> View:
    """A zoomed, shifted and slightly turned window. With `keep_all` it holds the whole frame."""
    size = np.array(view.frame.shape[1::-1])
    if keep_all:
        zoom, angle, slack = rng.uniform(0, 0.12, 2), 0.0, 0.0
    else:
        zoom, angle, slack = rng.uniform(-0.3, 0.15) + rng.uniform(-0.06, 0.06, 2), rng.normal(0, 0.05), 0.025
    zoom, angle = zoom * strength, angle * strength
    window = np.ceil(size * np.exp(zoom))
    centre = size / 2 + rng.uniform(-1, 1, 2) * (np.abs(size - window) / 2 + slack * size)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    shift = window / 2 - turn @ centre
    # OpenCV counts from pixel centres. Nearest keeps the frame as sharp as inference will see it.
    matrix = np.column_stack([turn, shift + turn.sum(axis=1) / 2 - 0.5])
    frame = cv2.warpAffine(view.frame, matrix, (int(window[0]), int(window[1])), flags=cv2.INTER_NEAREST)
    points = (((view.points * size) @ turn.T + shift) / window).astype(np.float32)
    return View(frame, points[((points >= 0) & (points <= 1)).all(axis=1)])


def splice(top: View, bottom: View, rng: Generator) -> View:
    """Join two views of one size along a row: a new crowd, with the perspective kept."""
    height = len(top.frame)
    row = int(rng.uniform(0.13, 0.66) * height)
    above, below = top.points[:, 1] < row / height, bottom.points[:, 1] >= row / height
    frame = np.vstack([top.frame[:row], bottom.frame[row:]])
    return View(frame, np.vstack([top.points[above], bottom.points[below]]))


def recolour(frame: Frame, rng: Generator, strength: float) -> Frame:
    """Another camera's saturation, white balance, exposure and gamma; now and then grey or noisy."""
    saturation = 0.0 if rng.random() < 0.05 * strength else np.exp(rng.normal(0, 0.3 * strength))
    gains = np.exp(strength * (rng.normal(0, 0.06, (3, 1)) + rng.normal(0, 0.15)))
    frame = cv2.transform(frame, (saturation * np.eye(3) + (1 - saturation) / 3) * gains)
    gamma = np.exp(rng.normal(0, 0.2 * strength))
    frame = cv2.LUT(frame, np.round(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
    if rng.random() < 0.15 * strength:
        spread = int(rng.integers(2, 12))
        noise = rng.integers(-spread, spread + 1, (*frame.shape[:2], 1), np.int16)
        frame = np.clip(frame + noise, 0, 255).astype(np.uint8)
    return frame


def cell_counts(points: NDArray[np.float32], cells: int) -> NDArray[np.float32]:
    """People in each cell of a square grid. Each is shared among the four nearest, so none is lost."""
    position = np.clip(points * cells - 0.5, 0, cells - 1)
    share = np.maximum(0, 1 - np.abs(position[:, :, None] - np.arange(cells)))
    return np.asarray(share[:, 1].T @ share[:, 0], np.float32)
