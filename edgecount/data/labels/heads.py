"""A label file's marks as head points and boxes, checked against their images and turned upright."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edgecount.data.labels.marks import Labelled, Mark
from edgecount.data.labels.orientation import Orientation
from edgecount.data.samples import Sample, head_of_body

BODY_SHAPE = 1.6
"""A box that is so many times taller than wide is a body, not a head."""
OUTSIDE = 0.05
"""How far past its image a label may lie, as a share of the side."""

Size = tuple[int, int]

log = logging.getLogger(__name__)


def samples_of_file(entries: list[Labelled], images: list[Path]) -> Iterator[Sample]:
    starts = [mark.coordinates[:2] for entry in entries for mark in entry.marks if not mark.fault]
    if len(starts) > 1 and max(map(max, starts)) <= 1 + OUTSIDE:
        raise entries[0].error("no coordinate is above 1; give pixels, not fractions of the image")
    pairs = [(entry, Orientation.of(image)) for entry, image in zip(entries, images, strict=True)]
    fits = [(_fits(entry, turn.upright_size), _fits(entry, turn.stored_size)) for entry, turn in pairs]
    as_stored = (False, True) in fits and (True, False) not in fits
    if as_stored:
        sign = entries[fits.index((False, True))]
        log.warning(
            "%s", sign.error("fits its image only before EXIF rotation, so the file's labels are turned too")
        )
    boxed = all(len(mark.coordinates) == 4 for entry in entries for mark in entry.marks)
    for image, (entry, turn) in zip(images, pairs, strict=True):
        heads = _heads(entry, turn.stored_size if as_stored else turn.upright_size)
        ends = np.array([(*mark.coordinates[:2], *mark.coordinates[-2:]) for mark in entry.marks], np.float32)
        if as_stored:
            heads, ends = turn.turn_upright(heads), turn.turn_upright(ends.reshape(-1, 2))
        corners = np.sort(ends.reshape(-1, 2, 2), axis=1).reshape(-1, 4) if boxed else None
        sizes = np.array([_head_size(mark) for mark in entry.marks], np.float32)
        has_boxes = boxed or any(len(mark.coordinates) == 4 for mark in entry.marks)
        yield Sample(image, heads, corners, sizes=sizes if has_boxes else None)


def _fits(entry: Labelled, size: Size) -> bool:
    return entry.size == size if entry.size else all(_is_inside(mark, size) for mark in entry.marks)


def _heads(entry: Labelled, size: Size) -> NDArray[np.float32]:
    shown = "{}×{}".format(*size)
    if entry.size not in (None, size):
        raise entry.error(f"{entry.image!r} is {shown}, not the size that was labelled")
    for mark in entry.marks:
        if mark.fault:
            raise entry.error(mark.fault, mark)
        if min(mark.size) < 0:
            raise entry.error("the box ends before it starts", mark)
        if abs(mark.size[0] - size[0]) + abs(mark.size[1] - size[1]) < 1e-6 and any(mark.coordinates[:2]):
            raise entry.error("the width and height are the image's, not a box's; remove those columns", mark)
        if not _is_inside(mark, size):
            raise entry.error(f"lies outside {entry.image!r}, which is {shown}", mark)
    return np.array([_head(mark) for mark in entry.marks], np.float32).reshape(-1, 2)


def _is_inside(mark: Mark, size: Size) -> bool:
    return all(-OUTSIDE <= at / side <= 1 + OUTSIDE for at, side in zip(mark.centre, size, strict=True))


def _head_size(mark: Mark) -> float:
    width, height = mark.size
    return math.nan if height >= BODY_SHAPE * width else math.sqrt(width * height)


def _head(mark: Mark) -> tuple[float, float]:
    width, height = mark.size
    return head_of_body(*mark.centre, height) if height >= BODY_SHAPE * width else mark.centre
