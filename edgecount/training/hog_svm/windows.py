"""A detector's examples, as grey windows, and the scenes that it is validated on."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from edgecount.models.hog_svm import VIEWS
from edgecount.training import augment
from edgecount_runtime.errors import InputError
from edgecount_runtime.inference.boxes import Boxes, iou
from edgecount_runtime.inference.pyramid import MIN_OBJECT_SIZE, Levels, Pyramid
from edgecount_runtime.media.images import Frame, read_image, rescale

LONGEST_CROP = 1.5
"""A crop's longer side may be at most so many times its shorter one, since the window is square."""
SCENE_SIDE, MAX_SCENES, PASTED = 640, 200, 4


def read_crop(path: Path, rule: Pyramid) -> Frame:
    frame = rule.fit(read_image(path).frame)
    height, width, _ = frame.shape
    if min(height, width) < MIN_OBJECT_SIZE:
        raise InputError(path, f"is {width}×{height}; a crop needs at least {MIN_OBJECT_SIZE} pixels a side")
    if max(height, width) > LONGEST_CROP * min(height, width):
        raise InputError(
            path, f"is {width}×{height}, and the window is square; crop a square around the object"
        )
    return Levels(frame).window(_square((width / 2, height / 2), math.sqrt(height * width)), rule.window)


def read_scene(path: Path, rule: Pyramid, longest: int = SCENE_SIDE) -> Frame:
    """No longer than `longest`, but with room for a few windows."""
    frame = read_image(path).frame
    if min(frame.shape[:2]) < rule.window:
        raise InputError(path, f"is smaller than the window of {rule.window} pixels; give whole scenes")
    scale = max(min(1, longest / max(frame.shape)), 3 * rule.window / min(frame.shape[:2]))
    return rule.fit(rescale(frame, scale))


def jitter(crop: Frame, rule: Pyramid, rng: Generator, strength: float) -> Frame:
    """Tilted, under another light and camera, and off by as much as the nearest window can be."""
    centre, level = (rule.window - 1) / 2, 2 ** (rng.uniform(-0.5, 0.5) * strength / rule.per_octave)
    matrix = np.asarray(cv2.getRotationMatrix2D((centre, centre), rng.normal(0, 6 * strength), level), float)
    matrix[:, 2] += rng.uniform(-0.5, 0.5, 2) * rule.step * strength
    moved = cv2.warpAffine(crop, matrix, crop.shape[:2], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    return _another_camera(moved, rule, rng, strength)


def random_negatives(scene: Frame, number: int, rule: Pyramid, rng: Generator) -> Iterator[Frame]:
    levels, size = Levels(scene), np.array(scene.shape[1::-1])
    for _ in range(number):
        side = min(size.min(), rule.min_size * 2 ** rng.exponential(1))
        yield levels.window(_square(rng.uniform(side / 2, size - side / 2), side), rule.window)


def part_of(crop: Frame, rule: Pyramid, rng: Generator) -> Frame:
    """A negative: an eye or a mouth is not a face, and scenes without faces never show one."""
    side = rng.uniform(0.3, 0.5) * rule.window
    return Levels(crop).window(_square(rng.uniform(side / 2, rule.window - side / 2, 2), side), rule.window)


def view(scene: Frame, number: int) -> Frame:
    """One of `VIEWS`: as it is, upside down, on its side, as a negative. Each is new to a detector."""
    scene = scene[::-1] if number & 1 else scene
    scene = scene.swapaxes(0, 1) if number & 2 else scene
    return np.ascontiguousarray(255 - scene if number & 4 else scene)


def pasted_scenes(
    crops: Sequence[Frame], backgrounds: Sequence[Path], rule: Pyramid, rng: Generator, strength: float
) -> Iterator[tuple[Frame, Boxes]]:
    """Scenes with crops pasted in at many sizes, and the boxes of those."""
    for number in range(min(MAX_SCENES, VIEWS * len(backgrounds))):
        turn, which = divmod(number, len(backgrounds))
        scene, truth = view(read_scene(backgrounds[which], rule), turn), np.empty((0, 4), np.float32)
        size = np.array(scene.shape[1::-1])
        for place in range(number * PASTED, (number + 1) * PASTED):
            side = int(min(size.min() / 2, rule.min_size * 2 ** rng.exponential(0.9)))
            left, top = rng.integers(size - side, endpoint=True)
            box = np.array([left, top, left + side, top + side], np.float32)
            if not iou(box, truth).any():
                crop = jitter(crops[place % len(crops)], rule, rng, strength)
                _blend(scene[top : top + side, left : left + side], rescale(crop, side / rule.window))
                truth = np.vstack([truth, box])
        yield scene, truth


def _blend(place: Frame, crop: Frame) -> None:
    """With a soft edge, so that no square gives the crop away."""
    ramp = np.clip(12 * (1 - np.abs(np.linspace(-1, 1, len(crop)))), 0, 1)
    share = np.outer(ramp, ramp)
    place[..., 0] = share * crop.reshape(share.shape) + (1 - share) * place[..., 0]


def _another_camera(grey: Frame, rule: Pyramid, rng: Generator, strength: float) -> Frame:
    frame = augment.recolour(cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR), rng, strength)
    return rule.fit(augment.degrade(frame, rng, strength))


def _square(centre: ArrayLike, side: float) -> Boxes:
    return np.tile(centre, 2).astype(np.float32) + np.array([-1, -1, 1, 1], np.float32) * side / 2
