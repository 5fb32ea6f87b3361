"""The frames that export feeds a network: generated ones, and real ones for int8."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgecount_export.tasks import TASKS
from edgecount_runtime.errors import InputError, ModelError
from edgecount_runtime.inference.input_rules import InputRule
from edgecount_runtime.media.images import IMAGE_SUFFIXES, Frame, read_image, rescale
from edgecount_runtime.media.sources import list_files, spread
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import Card

MIN_IMAGES, MAX_IMAGES = 8, 256
WINDOW, ODD_SIZE = (384, 256), (217, 339)
"""A network that takes any size is fed windows: whole frames would take a large one an hour."""
MAX_WINDOWS = 6
"""From one image."""
CALIBRATION_MACS = 1.5e12
"""A large network is calibrated on only as many frames as this much work allows."""


class Calibration(NamedTuple):
    frames: list[Frame]
    held_out: list[Frame]


def generated_frames(card: Card) -> list[Frame]:
    rule = card.input
    if not rule.any_size:
        return [rule.fit(generated_frame(seed, 2 * rule.width, 2 * rule.height)) for seed in range(8)]
    return [rule.fit(_to_input_size(generated_frame(0, *size), rule)) for size in (WINDOW, ODD_SIZE)]


def read_calibration(folder: Path, card: Card) -> Calibration:
    """Spread over the folder's images, at any depth. Every fourth is held out."""
    if "int8" not in TASKS[card.task].checks:
        raise ModelError(card.name, "is a detector, and those have no int8 form; drop --calibrate")
    paths = list(list_files(folder, IMAGE_SUFFIXES))
    if len(paths) < MIN_IMAGES:
        raise InputError(folder, f"has {len(paths)} images; calibration needs at least {MIN_IMAGES}")
    rule, rng = card.input, np.random.default_rng(0)
    if not rule.any_size:
        inputs = [[rule.fit(read_image(path, rule.needed_side).frame)] for path in spread(paths, MAX_IMAGES)]
    else:
        window_macs = card.macs * np.prod(WINDOW) / (rule.width * rule.height)
        count = int(np.clip(CALIBRATION_MACS / max(window_macs, 1), MIN_IMAGES, MAX_IMAGES))
        each = max(1, min(MAX_WINDOWS, count // len(paths)))
        frames = (_as_first_fed(read_image(path).frame, rule) for path in spread(paths, count))
        inputs = [[_to_input_size(_window(frame, rng), rule) for _ in range(each)] for frame in frames]
    return Calibration(
        [frame for number, image in enumerate(inputs) if number % 4 for frame in image],
        [frame for image in inputs[::4] for frame in image],
    )


def _to_input_size(frame: Frame, rule: InputRule) -> Frame:
    return cv2.resize(frame, rule.input_size(*frame.shape[:2])[::-1])


def _as_first_fed(frame: Frame, rule: InputRule) -> Frame:
    return rescale(frame, rule.first_scale(*frame.shape[:2]))


def _window(frame: Frame, rng: np.random.Generator) -> Frame:
    left, top = rng.integers(np.maximum(np.subtract(frame.shape[1::-1], WINDOW), 0), endpoint=True)
    return frame[top : top + WINDOW[1], left : left + WINDOW[0]].copy()
