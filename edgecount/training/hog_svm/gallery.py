"""The picture of a stage's hardest negatives."""

from pathlib import Path

import cv2
import numpy as np

from edgecount_runtime.files import write_file
from edgecount_runtime.media.images import Frame

GALLERY = 5


def save_gallery(hardest: list[Frame], side: int, path: Path) -> None:
    """The first of a detector's grey windows, as a sheet."""
    tiles = np.zeros((GALLERY**2, side, side, 1), np.uint8)
    for tile, window in zip(tiles, hardest, strict=False):
        tile[:] = window
    sheet = tiles.reshape(GALLERY, GALLERY, side, side).swapaxes(1, 2).reshape(GALLERY * side, -1)
    write_file(path, cv2.imencode(".png", cv2.resize(sheet, None, fx=3, fy=3))[1].tobytes())
