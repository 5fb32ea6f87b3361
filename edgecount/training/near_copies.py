"""Telling copies of a picture, though they are resized, mirrored or re-encoded."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.media.images import read_image, rescale

SIDE = 32
SAME_VIEW, SAME_PICTURE = 0.75, 0.98
"""The likeness from which two pictures show one camera's view; and one moment."""

Thumbnails = NDArray[np.float32]


def thumbnails(paths: Sequence[Path]) -> Thumbnails:
    """Small grey pictures of the edges, each of length 1, so that a product of two is their correlation."""
    edges = np.empty((len(paths), SIDE, SIDE), np.float32)
    for number, path in enumerate(paths):
        frame = read_image(path, 2 * SIDE).frame
        grey = cv2.cvtColor(rescale(frame, 4 * SIDE / max(frame.shape)), cv2.COLOR_BGR2GRAY)
        small = cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
        edges[number] = small - cv2.GaussianBlur(small, (0, 0), 2)
    # The root keeps a few strong edges, such as a black border's, from deciding.
    edges = np.sign(edges) * np.sqrt(np.abs(edges))
    return np.asarray(edges / (np.linalg.norm(edges, axis=(1, 2), keepdims=True) + 1e-3))


def likeness(pictures: Thumbnails, others: Thumbnails) -> NDArray[np.float32]:
    """For each picture, its correlation with the most alike of the others or of their mirror images."""
    both_ways = np.concatenate([others, others[..., ::-1]]).reshape(-1, SIDE**2)
    batches = np.array_split(pictures.reshape(-1, SIDE**2), 1 + len(pictures) // 1024)
    return np.concatenate([(batch @ both_ways.T).max(axis=1, initial=0) for batch in batches])
