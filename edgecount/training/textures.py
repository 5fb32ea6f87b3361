"""More pictures with nobody in them. A small network learns only the kinds of clutter that it is shown."""

import cv2
import numpy as np
from numpy.random import Generator

from edgecount_runtime.media.images import Frame


def vary_empty(frame: Frame, rng: Generator, strength: float) -> Frame:
    """Now and then, another empty picture that is made from this one."""
    if rng.random() < 0.3 * strength:
        frame = tumble(frame, rng)
    if rng.random() < 0.35 * strength:
        frame = (print_spots, repeat_patch, scatter_pebbles, rough_ground)[rng.integers(4)](frame, rng)
    if rng.random() < 0.15 * strength:
        frame = shrink_and_tile(frame, rng)
    return frame


def blank(width: int, height: int, rng: Generator) -> Frame:
    return np.full((height, width, 3), rng.integers(0, 256, 3), np.uint8)


def tumble(frame: Frame, rng: Generator) -> Frame:
    """Turned, in other colours or as a negative. The frame must be square."""
    if rng.random() < 0.35:
        frame = ~frame
    return np.ascontiguousarray(np.rot90(frame, int(rng.integers(4)))[..., rng.permutation(3)])


def print_spots(frame: Frame, rng: Generator) -> Frame:
    """A patch of blots or dots, as on fabric, gravel or foliage. From afar they pass for heads."""
    height, width, _ = frame.shape
    grain = np.exp(rng.uniform(np.log(2.5), np.log(14), 1) + rng.normal(0, 0.15, 2))
    field = rng.normal(size=np.ceil((height, width) / grain).astype(int))
    if rng.random() < 0.3:
        field *= 0.25
        field[::2, ::2] += 2
    smooth = cv2.resize(field.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    ink = np.clip((smooth - rng.uniform(0, 1.2)) * rng.uniform(1, 6), 0, 1)[..., None]
    cloth = cv2.GaussianBlur(frame, (9, 9), 0) if rng.random() < 0.5 else blank(width, height, rng)
    colour = rng.uniform(0, 255, 3) * rng.random() ** 2
    printed = (cloth + ink * (colour - cloth).astype(np.float32)).astype(np.uint8)
    centre, radii = rng.integers((width, height)), rng.integers(width // 8, width // 2, 2)
    patch = cv2.ellipse(
        np.zeros((height, width), np.uint8), (centre.tolist(), (2 * radii).tolist(), 0), [1], -1
    )
    return np.where(patch[..., None], printed, frame)


def repeat_patch(frame: Frame, rng: Generator) -> Frame:
    """A small part of the frame, repeated in perspective: tiles, weaves, shelves and rows of seats."""
    height, width, _ = frame.shape
    sides = np.exp(rng.uniform(np.log(6), np.log(min(60, height)), 1) + rng.normal(0, 0.2, 2))
    rows, columns = np.minimum(sides, (height, width)).astype(int)
    top, left = rng.integers((height - rows + 1, width - columns + 1))
    patch = cv2.normalize(
        frame[top : top + rows, left : left + columns], np.empty(0), 0, 255, cv2.NORM_MINMAX
    )
    warp = np.eye(3)
    warp[:2] = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)
    warp[2, :2] = rng.uniform(-0.3, 0.6, 2) / (width, height)
    border = cv2.BORDER_WRAP if rng.random() < 0.5 else cv2.BORDER_REFLECT
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    repeated = cv2.warpPerspective(patch, warp, (width, height), flags=flags, borderMode=border)
    share = rng.uniform(0.6, 1)
    return cv2.addWeighted(repeated, share, frame, 1 - share, 0)


def scatter_pebbles(frame: Frame, rng: Generator) -> Frame:
    """Shaded ovals in the frame's colours: gravel, fruit, bubbles and knitting."""
    height, width, _ = frame.shape
    radius = np.exp(rng.uniform(np.log(2.5), np.log(18)))
    count = min(700, int(rng.uniform(0.1, 0.7) * height * width / radius**2))
    centres = rng.integers((width, height), size=(count, 2))
    colours = frame[tuple(rng.integers((height, width), size=(count, 2)).T)] * rng.uniform(0.2, 1, (count, 1))
    colours = colours + rng.uniform(0, 120) * rng.random((count, 1))
    axes = 2 * radius * np.exp(rng.normal(0, rng.uniform(0.05, 0.4), (count, 2)))
    light, shadow, heap = rng.normal(0, 0.25 * radius, 2), rng.uniform(0.1, 0.9), frame.copy()
    for centre, colour, sides, angle in zip(centres, colours, axes, rng.uniform(0, 180, count), strict=True):
        cv2.ellipse(heap, (centre.tolist(), sides.tolist(), angle), (shadow * colour).tolist(), cv2.FILLED)
        cv2.ellipse(
            heap, ((centre + light).tolist(), (0.7 * sides).tolist(), angle), colour.tolist(), cv2.FILLED
        )
    return cv2.addWeighted(
        cv2.GaussianBlur(heap, (0, 0), 0.5 + radius * rng.uniform(0, 0.15)), 0.8, frame, 0.2, 0
    )


def rough_ground(frame: Frame, rng: Generator) -> Frame:
    """Random bumps that are lit from one side: sand, leaves, rubble and plaster."""
    height, width, _ = frame.shape
    grain = np.exp(rng.uniform(np.log(2.5), np.log(16), 1) + rng.normal(0, 0.2, 2))
    coarse, fine = (
        cv2.resize(
            rng.standard_normal((*np.ceil((height, width) / size).astype(int), 3), np.float32),
            (width, height),
            interpolation=cv2.INTER_CUBIC,
        )
        for size in (grain, np.maximum(1, grain / 2.5))
    )
    bumps = (np.abs(coarse) - 0.8) * rng.choice([-1.6, 1.6]) if rng.random() < 0.5 else np.tanh(2 * coarse)
    relief = (
        bumps - rng.random() * np.roll(bumps, rng.integers(-2, 3, 2), axis=(0, 1)) + 0.5 * rng.random() * fine
    )
    colours = rng.uniform(15, 55) * (np.array([1, 0, 0]) + rng.normal(0, 0.35 * rng.random(), (3, 3)))
    return cv2.add(
        cv2.blur(frame, (15, 15)), cv2.transform(relief.astype(np.float32), colours), dtype=cv2.CV_8U
    )


def shrink_and_tile(frame: Frame, rng: Generator) -> Frame:
    """Many small copies, each turned its own way: clutter as fine as a distant crowd. The frame is square."""
    copies = int(rng.integers(2, 6))
    small = cv2.resize(frame, (-(-len(frame) // copies),) * 2)
    rows = [
        np.hstack([np.rot90(small, turn) for turn in row]) for row in rng.integers(4, size=(copies, copies))
    ]
    return np.ascontiguousarray(np.vstack(rows)[: len(frame), : len(frame)])
