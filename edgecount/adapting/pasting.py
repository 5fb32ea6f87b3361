"""Crowds made of a camera's own people, so that a quiet day still has crowds to learn from."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgecount.training.crops import Picture
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.sources import spread

HEAD = 32
"""A cut-out's head, in its pixels."""
WIDTH, HEIGHT, ABOVE = 4, 8, 1
"""A cut-out's sides, and how far down its head's centre is, in heads."""
FEWEST_CUT_OUTS, MOST_CUT_OUTS, MOST_PASTED = 4, 300, 120
BACKGROUND_FRAMES = 11
MOVED = 20
"""Grey levels from the background."""

CutOut = NDArray[np.uint8]
"""BGR and opacity."""


class _Person(NamedTuple):
    picture: Picture
    head: NDArray[np.float32]


def cut_out_people(pictures: Sequence[Picture]) -> list[CutOut]:
    """Those who stand apart, the largest first. What never moves has no outline, and is the last resort."""
    people = [_Person(one, head) for one in pictures for head in one.heads if _stands_apart(head, one)]
    people.sort(key=lambda person: -person.head[2])
    cut = [_cut_out(person, pictures) for person in people[:MOST_CUT_OUTS]]
    moving = [cut_out for cut_out, has_moved in cut if has_moved]
    return moving if len(moving) >= FEWEST_CUT_OUTS else [cut_out for cut_out, _ in cut]


def paste_crowd(picture: Picture, cut_outs: Sequence[CutOut], size: float, rng: Generator) -> Picture:
    """Add people with heads of about this size, the nearer over the farther. The hidden still count."""
    frame, heads = picture.frame.copy(), picture.heads
    extent = np.array(frame.shape[1::-1])
    reach = extent * rng.uniform(0.4, 1, 2)
    count = np.clip(reach.prod() / (size * math.exp(rng.uniform(0.65, 1.8))) ** 2, 1, MOST_PASTED)
    places = rng.uniform(0, extent - reach) + rng.random((int(count), 2)) * reach
    # Those who were there already are painted over only by people in front of them.
    is_behind = (np.abs(places[:, None, 0] - heads[:, 0]) < 1.2 * size) & (
        np.abs(heads[:, 1] - places[:, None, 1] - 3 * size) < 3.5 * size
    )
    places = places[~is_behind.any(axis=1)]
    for x, y in places[places[:, 1].argsort()].tolist():
        side = size * math.exp(rng.normal(0, 0.1))
        person = _varied(cut_outs[int(rng.integers(len(cut_outs)))], side, rng)
        left, top = round(x - WIDTH * side / 2), round(y - ABOVE * side)
        covered = frame[max(0, top) : top + len(person), max(0, left) : left + person.shape[1]]
        person = person[max(0, -top) :, max(0, -left) :][: len(covered), : covered.shape[1]]
        opacity = person[..., 3] / np.float32(255)
        covered[:] = cv2.blendLinear(np.ascontiguousarray(person[..., :3]), covered, opacity, 1 - opacity)
        heads = np.vstack([heads, np.array([x, y, side, 1, side], np.float32)])
    return picture._replace(frame=frame, heads=heads)


def _stands_apart(head: NDArray[np.float32], picture: Picture) -> bool:
    x, y, size, mass, _ = head
    height, width, _ = picture.frame.shape
    across, down = np.abs(picture.heads[:, 0] - x) / size, (picture.heads[:, 1] - y) / size
    is_whole = size < x < width - size and size / 2 < y < height - size
    return bool(is_whole and mass == 1 and ((across < 1.8) & (down > -1.5) & (down < 5)).sum() == 1)


def _cut_out(person: _Person, pictures: Sequence[Picture]) -> tuple[CutOut, bool]:
    """The head and chest, and as much of the rest as differs from the background; and whether they do."""
    alike = [one.frame for one in pictures if one.frame.shape == person.picture.frame.shape]
    patch = _patch(person.picture.frame, person.head)
    others = [_patch(frame, person.head) for frame in spread(alike, BACKGROUND_FRAMES)]
    background = np.sort(others, axis=0)[len(others) // 2]
    moved = (cv2.GaussianBlur(cv2.absdiff(patch, background), (5, 5), 0).max(axis=2) > MOVED).astype(np.uint8)
    moved = np.asarray(cv2.morphologyEx(moved, cv2.MORPH_CLOSE, np.ones((9, 9), np.uint8)), np.uint8)
    core = _ellipse(0, 0.45, 0.55) | _ellipse(1.5, 0.7, 1.1)
    most = _ellipse(0, 0.75, 0.85) | _ellipse(3.3, 1.5, 3.4)
    shown = _patch(np.broadcast_to(np.uint8(255), person.picture.frame.shape[:2]), person.head)
    opacity = cv2.GaussianBlur((core | (moved & most)) * shown, (5, 5), 0)
    return np.dstack([patch, opacity]), bool(moved[core > 0].mean() > 0.5)


def _patch(frame: Frame, head: NDArray[np.float32]) -> Frame:
    x, y, size = head[:3].tolist()
    scale = HEAD / size
    matrix = np.array([[scale, 0, HEAD * WIDTH / 2 - scale * x], [0, scale, HEAD * ABOVE - scale * y]])
    return cv2.warpAffine(frame, matrix, (HEAD * WIDTH, HEAD * HEIGHT))


def _ellipse(below: float, half_width: float, half_height: float) -> NDArray[np.uint8]:
    """A mask of a cut-out's shape, with lengths in heads."""
    down, across = np.ogrid[: HEAD * HEIGHT, : HEAD * WIDTH]
    x, y = (across / HEAD - WIDTH / 2) / half_width, (down / HEAD - ABOVE - below) / half_height
    return np.asarray(x**2 + y**2 < 1, np.uint8)


def _varied(cut_out: CutOut, side: float, rng: Generator) -> CutOut:
    person = cv2.resize(cut_out, (round(WIDTH * side), round(HEIGHT * side)), interpolation=cv2.INTER_AREA)
    light = math.exp(rng.normal(0, 0.15))
    person = cv2.multiply(person, np.array([light, light, light, 1]))
    return np.asarray(cv2.flip(person, 1) if rng.random() < 0.5 else person)
