"""Random changes to a frame that carry its head points along.

Points here are fractions of the frame, from 0 to 1, so resizing leaves them alone.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgecount.data.samples import Sample
from edgecount_runtime.inference.input_rules import InputRule
from edgecount_runtime.media.images import Frame, read_image, rescale

NO_POINTS = np.empty((0, 2), np.float32)


class View(NamedTuple):
    frame: Frame
    points: NDArray[np.float32]


def view_of(sample: Sample, rule: InputRule) -> View:
    frame, shrink = read_image(sample.path, rule.needed_side)
    if isinstance(sample.label, int):
        return View(frame, NO_POINTS)
    # The public sets keep a few heads just outside the frame, and count them.
    return View(frame, np.clip(sample.label / shrink / np.array(frame.shape[1::-1], np.float32), 0, 1))


def random_corner(view: View, side: int, rng: Generator) -> NDArray[np.int64]:
    """Where a square lies inside the frame or, if it is the larger, around it."""
    spare = np.array(view.frame.shape[1::-1]) - side
    return np.asarray(rng.integers(np.minimum(spare, 0), np.maximum(spare, 0), endpoint=True))


def crop(view: View, corner: NDArray[np.int64], side: int, size: int) -> View:
    """A square of `side` pixels, black outside the frame, resized to `size`.

    A head on the line between two crops is in exactly one of them.
    """
    extent = np.array(view.frame.shape[1::-1])
    (left, top), (right, bottom) = np.clip(corner, 0, extent), np.clip(corner + side, 0, extent)
    x, y = np.maximum(-corner, 0)
    square = np.zeros((side, side, 3), np.uint8)
    square[y : y + bottom - top, x : x + right - left] = view.frame[top:bottom, left:right]
    points = (np.minimum(view.points * extent, extent - 0.01) - corner) / side
    inside = ((points >= 0) & (points < 1)).all(axis=1)
    return View(rescale(square, size / side), points[inside].astype(np.float32))


def mirror(view: View) -> View:
    return View(cv2.flip(view.frame, 1), np.abs(view.points - np.array([1, 0], np.float32)))


def zoom_out(frame: Frame, rng: Generator, strength: float) -> Frame:
    """The whole frame, somewhere on a slightly larger black one."""
    spare = (np.expm1(rng.uniform(0, 0.12 * strength, 2)) * frame.shape[:2]).astype(int)
    before = rng.integers(spare, endpoint=True)
    return np.pad(frame, [*zip(before, spare - before, strict=True), (0, 0)])


def recolour(frame: Frame, rng: Generator, strength: float) -> Frame:
    """Another camera's saturation, white balance, exposure and gamma; now and then grey or noisy."""
    saturation = 0.0 if rng.random() < 0.05 * strength else np.exp(rng.normal(0, 0.3 * strength))
    gains = np.exp(strength * (rng.normal(0, 0.06, (3, 1)) + rng.normal(0, 0.15)))
    frame = cv2.transform(frame, (saturation * np.eye(3) + (1 - saturation) / 3) * gains)
    gamma = np.exp(rng.normal(0, 0.2 * strength))
    frame = cv2.LUT(frame, np.round(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
    return add_noise(frame, rng) if rng.random() < 0.15 * strength else frame


def degrade(frame: Frame, rng: Generator, strength: float) -> Frame:
    """Now and then a soft lens, a dim, hazy or harshly lit scene, or hard compression."""
    if rng.random() < 0.15 * strength:
        frame = cv2.GaussianBlur(frame, (5, 5), rng.uniform(0.4, 1.1))
    if rng.random() < 0.2 * strength:
        contrast = rng.uniform(0.45, 1)
        frame = cv2.convertScaleAbs(frame, alpha=contrast, beta=rng.uniform(0, 200) * (1 - contrast))
    elif rng.random() < 0.15 * strength:
        contrast = rng.uniform(1, 1.8)
        frame = cv2.addWeighted(frame, contrast, frame, 0, rng.uniform(40, 130) * (1 - contrast))
    if rng.random() < 0.25 * strength:
        jpeg = cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(20, 85))])[1]
        frame = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return frame


def bleach(frame: Frame, rng: Generator) -> Frame:
    """Dark things turn grey or fair, here and there. Nearly everyone in the public sets has black hair."""
    height, width, _ = frame.shape
    grey = cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), (3, 3), 0)
    darkness = np.clip(
        2 * (1 - grey / np.float32(np.percentile(grey[::4, ::4], rng.uniform(25, 45)) + 1)), 0, 1
    )
    patches = cv2.resize(rng.uniform(-0.5, 1.5, (6, 6)).astype(np.float32), (width, height)).clip(0, 1)
    tint = rng.uniform(50, 160) * (1 - rng.random() * np.array([0.5, 0.25, 0]))
    return cv2.add(frame, cv2.transform(darkness * patches, tint[:, None]), dtype=cv2.CV_8U)


def add_noise(frame: Frame, rng: Generator) -> Frame:
    spread = int(rng.integers(2, 12))
    noise = rng.integers(-spread, spread + 1, (*frame.shape[:2], 1), np.int16)
    return np.asarray(np.clip(frame + noise, 0, 255), np.uint8)


def cell_counts(points: NDArray[np.float32], cells: int, sigma: float = 0) -> NDArray[np.float32]:
    """People in each cell of a square grid. Each one's shares add up to 1, at a border too.

    A person is spread by a Gaussian of `sigma` cells or, without one, among the four nearest.
    """
    distance = np.abs(np.clip(points * cells - 0.5, 0, cells - 1)[:, :, None] - np.arange(cells))
    share = np.exp(-0.5 * (distance / sigma) ** 2) if sigma else np.maximum(0, 1 - distance)
    share /= share.sum(axis=2, keepdims=True)
    return np.asarray(share[:, 1].T @ share[:, 0], np.float32)
