"""The teacher's heads for pictures that have only body boxes, or no labels at all."""

import csv
import gzip
import io
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from edgecount.checkpoint import Model
from edgecount.data.samples import Sample
from edgecount_export.graph import network_input
from edgecount_runtime.errors import InputError
from edgecount_runtime.files import write_file
from edgecount_runtime.inference.heads import Heads, find_heads
from edgecount_runtime.media.images import read_image, rescale

Floats = NDArray[np.float32]

FAINT, SURE = 0.06, 0.55
"""The masses between which a head that no box confirms is unknown."""
CROWD_MASS = 1.6
"""A peak with more is several people, and keeps its mass."""
THRONG = 5
"""Heads within three of their own sizes of one."""
BODY_SIDE = 90
"""The pixels to which the smallest labelled body is scaled, within the limits of the picture's side."""
SIDES = 196, 378
_NO_HEADS = np.empty((0, 4), np.float32)


@torch.no_grad()
def teacher_heads(teacher: Model, sample: Sample, side: int) -> Heads:
    """From one look at the picture. Without boxes to go by, that has side × side pixels."""
    frame = read_image(sample.path).frame
    root_area = math.sqrt(frame.shape[0] * frame.shape[1])
    if sample.corners is not None:
        smallest = (sample.corners[:, 2:] - sample.corners[:, :2]).max(axis=1).min(initial=1e9)
        scale = float(np.clip(BODY_SIDE / max(smallest, 1), *np.divide(SIDES, root_area)))
    else:
        scale = min(2, side / root_area)
    fed = rescale(frame, scale, teacher.card.input.input_size(1, 1)[0])
    device = next(teacher.network.parameters()).device
    outputs = teacher.network(network_input(torch.from_numpy(fed[None]).to(device)))
    people, log_size = (output[0, 0].cpu().numpy() for output in outputs)
    heads = find_heads(people, log_size, len(fed) // len(people))
    down, across = np.divide(frame.shape[:2], fed.shape[:2])
    heads[:, :3] *= across, down, math.sqrt(across * down)
    return heads[heads[:, 3] > FAINT]


def with_teacher_heads(sample: Sample, heads: Heads) -> Sample:
    """The sample with heads that are the teacher's, checked against its body boxes if it has any."""
    bodies = _NO_HEADS if sample.corners is None else sample.corners
    fit = _fit(heads, bodies)
    owners, matched = linear_sum_assignment(fit, maximize=True)
    good = fit[owners, matched] > FAINT
    taken = heads[:, 3] >= SURE
    taken[matched[good]] = True
    # A body whose head was not found may have it anywhere in its upper part, or out of the picture.
    headless = np.delete(bodies, owners[good], axis=0)
    headless[:, 3] -= 0.4 * (headless[:, 3] - headless[:, 1])
    # In a throng the teacher misses many, so there the gaps between its heads are unknown too.
    neighbours = KDTree(heads[:, :2]).query_ball_point(heads[:, :2], 3 * heads[:, 2], return_length=True)
    in_throng = (neighbours > THRONG) | (heads[:, 3] > CROWD_MASS)
    reach = (np.where(in_throng, 2.5, 0.8) * heads[:, 2])[:, None]
    around = np.hstack([heads[:, :2] - reach, heads[:, :2] + reach])
    unknown = np.vstack([headless, around[in_throng | ~taken]]).astype(np.float32)
    x_y, sizes, masses = heads[taken, :2], heads[taken, 2], heads[taken, 3]
    return replace(
        sample, label=x_y, sizes=sizes, masses=np.where(masses > CROWD_MASS, masses, 1), unknown=unknown
    )


def with_heads_atop_bodies(sample: Sample) -> Sample:
    """For people too small for the teacher: one who stands has a head at the top, and others are unknown."""
    width, height = (sample.boxes[:, 2:] - sample.boxes[:, :2]).T
    upright = height > 1.8 * width
    points = sample.boxes[:, :2] + np.column_stack([width / 2, 0.09 * height])
    return replace(
        sample, label=points[upright], sizes=0.16 * height[upright], unknown=sample.boxes[~upright]
    )


def _fit(heads: Heads, bodies: Floats) -> Floats:
    """For each body and head: the head's mass, lessened by how far it is from the body's top."""
    extent = np.maximum(bodies[:, None, 2:] - bodies[:, None, :2], 1)
    across, down = np.moveaxis((heads[:, :2] - bodies[:, None, :2]) / extent, 2, 0)
    below_top = np.maximum(0, down * extent[..., 1] / heads[:, 2] - 0.8)
    plausible = (np.abs(across - 0.5) < 0.55) & (down > -0.05) & (down < 0.8)
    share = heads[:, 2] / extent.max(axis=2)
    return np.asarray(np.minimum(heads[:, 3], 1) * (plausible & (share > 0.06)) / (1 + below_top**2))


def read_heads(path: Path) -> dict[str, Heads]:
    """By the checksum of the picture's file."""
    rows: dict[str, list[list[float]]] = {}
    try:
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            for image, *numbers in list(csv.reader(file))[1:]:
                rows.setdefault(image, []).extend([list(map(float, numbers))] if any(numbers) else [])
        return {image: np.array(heads, np.float32).reshape(-1, 4) for image, heads in rows.items()}
    except (OSError, EOFError, ValueError) as error:
        raise InputError(path, error) from error


def write_heads(path: Path, heads: dict[str, Heads]) -> None:
    def rows() -> Iterator[tuple[str, ...]]:
        yield "image", "x", "y", "size", "mass"
        for image, found in heads.items():
            listed = [
                (image, f"{x:.1f}", f"{y:.1f}", f"{size:.1f}", f"{mass:.2f}") for x, y, size, mass in found
            ]
            yield from listed or [(image, "", "", "", "")]

    csv.writer(text := io.StringIO()).writerows(rows())
    write_file(path, gzip.compress(text.getvalue().encode(), mtime=0))
