"""Real frames for int8: some to calibrate with, and others to check with."""

from pathlib import Path
from typing import NamedTuple

from edgecount_runtime.card import Card
from edgecount_runtime.errors import InputError
from edgecount_runtime.images import IMAGE_SUFFIXES, Frame, fit, read_image
from edgecount_runtime.sources import list_files, spread

MIN_IMAGES, MAX_IMAGES = 8, 256


class Calibration(NamedTuple):
    frames: list[Frame]
    held_out: list[Frame]


def read_calibration(folder: Path, card: Card) -> Calibration:
    """Spread over the folder's images, at any depth. Every fourth is held out."""
    paths = list(list_files(folder, IMAGE_SUFFIXES))
    if len(paths) < MIN_IMAGES:
        raise InputError(folder, f"has {len(paths)} images; calibration needs at least {MIN_IMAGES}")
    frames = [fit(read_image(path, card.input).frame, card.input) for path in spread(paths, MAX_IMAGES)]
    return Calibration([frame for number, frame in enumerate(frames) if number % 4], frames[::4])
