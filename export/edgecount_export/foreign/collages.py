"""Crowded pictures for int8, for a network that gives no gradients. `crowds.py` says why they are needed.

Patches of the user's frames are pasted over each other, and each stays if the network then sees more people.
"""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_export.frames import Calibration
from edgecount_export.tasks import CROWD_SIDE, crowd_counts
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import Card

PICTURES, SOURCES = 6, 24
MIN_TRIES, MAX_TRIES, MAX_MACS = 8, 100, 3e11
"""For each picture. A large network gets fewer tries."""

Run = Callable[[Frame], NDArray[np.float32]]


def paste_crowds(run: Run, card: Card, given: Calibration) -> Calibration:
    """The held-out pictures are made of held-out frames. Generated ones add what dull frames lack."""
    size = card.input.input_size(CROWD_SIDE, CROWD_SIDE)
    frames, held_out = (_collages(run, card, part, size) for part in given)
    return Calibration([*frames, *(generated_frame(seed, *size[::-1]) for seed in range(2))], held_out)


def _collages(run: Run, card: Card, frames: Sequence[Frame], size: tuple[int, int]) -> list[Frame]:
    rng = np.random.default_rng(0)
    macs = 2 * PICTURES * card.macs * np.prod(size) / (card.input.height * card.input.width)
    tries = int(np.clip(MAX_MACS / max(macs, 1), MIN_TRIES, MAX_TRIES))

    def people(frame: Frame) -> NDArray[np.float32]:
        """A map; or one number, for levels the mean one."""
        output = run(frame)
        return output[0, 0] if card.task == "density" else np.atleast_2d(output @ np.arange(output.size))

    sources = [(frame, people(frame)) for frame in frames[:: -(-len(frames) // SOURCES)]]
    weights = _shares([found.sum() for _, found in sources])
    pictures = []
    for enough in crowd_counts(PICTURES, size[0] * size[1]):
        picture = cv2.resize(_patch(*sources[rng.choice(len(sources), p=weights)], size, rng), size[::-1])
        best = picture, people(picture)
        for _ in range(tries):
            if card.task == "density" and best[1].sum() >= enough:
                break
            height, width = np.ceil(np.multiply(size, rng.uniform(0.2, 0.5))).astype(int).tolist()
            if rng.random() < 0.5:
                patch = _patch(*best, (height, width), rng)
            else:
                reach = np.multiply((height, width), rng.uniform(1, 2)).astype(int).tolist()
                patch = _patch(*sources[rng.choice(len(sources), p=weights)], reach, rng)
            top, left = rng.integers(np.subtract(size, (height, width)), endpoint=True)
            picture = best[0].copy()
            picture[top : top + height, left : left + width] = cv2.resize(patch, (width, height))
            best = max(best, (picture, people(picture)), key=lambda pair: pair[1].sum())
        pictures.append(best[0])
    return pictures


def _patch(frame: Frame, people: NDArray[np.float32], size: Sequence[int], rng: np.random.Generator) -> Frame:
    """Of at most this height and width, around someone."""
    cell = np.unravel_index(rng.choice(people.size, p=_shares(people.ravel().tolist())), people.shape)
    centre = (cell + rng.random(2)) / people.shape * frame.shape[:2]
    last = np.maximum(np.subtract(frame.shape[:2], size), 0)
    top, left = np.clip(centre - np.divide(size, 2), 0, last).astype(int)
    return frame[top : top + size[0], left : left + size[1]]


def _shares(people: Sequence[float]) -> NDArray[np.float64]:
    weights = np.maximum(np.array(people, np.float64), 1e-9)
    return np.asarray(weights / weights.sum())
