"""A label file's marks as head points and boxes, checked against their images and turned upright."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgecount.data.labels.marks import Labelled, Mark, Size
from edgecount.data.labels.orientation import Orientation
from edgecount.data.samples import Sample, head_of_body

BODY_SHAPE = 1.6
"""A box that is so many times taller than wide is a body, unless its class says otherwise."""
OUTSIDE = 0.05
"""How far past its image a label may lie, as a share of the side."""

log = logging.getLogger(__name__)


def samples_of_file(
    entries: list[Labelled], images: list[Path], turns: list[Orientation]
) -> Iterator[Sample]:
    pairs = list(zip(entries, turns, strict=True))
    fits = [(_fits(entry, turn.turned_size), _fits(entry, turn.stored_size)) for entry, turn in pairs]
    as_stored = (False, True) in fits and (True, False) not in fits
    if as_stored:
        sign = entries[fits.index((False, True))]
        log.warning(
            "%s", sign.error("fits its image only before EXIF rotation, so the file's labels are turned too")
        )
    boxed = all(mark.is_box for entry in entries for mark in entry.marks)
    for image, (entry, turn) in zip(images, pairs, strict=True):
        _check(entry, turn.stored_size if as_stored else turn.turned_size)
        marks = [_upright(mark, turn) for mark in entry.marks] if as_stored else entry.marks
        heads = np.array([_head(mark) for mark in marks], np.float32).reshape(-1, 3)
        corners = np.array([mark.box for mark in marks], np.float32).reshape(-1, 4) if boxed else None
        sizes = heads[:, 2].copy() if boxed or any(mark.is_box for mark in marks) else None
        yield Sample(image, heads[:, :2].copy(), corners, sizes=sizes)


def _fits(entry: Labelled, size: Size) -> bool:
    return entry.size == size if entry.size else all(_is_inside(mark, size) for mark in entry.marks)


def _check(entry: Labelled, size: Size) -> None:
    shown = "{}×{}".format(*size)
    if entry.size not in (None, size):
        raise entry.error(f"{entry.image!r} is {shown}, not the size that was labelled")
    for mark in entry.marks:
        if mark.fault:
            raise entry.error(mark.fault, mark)
        if min(mark.size) < 0:
            raise entry.error("the box ends before it starts", mark)
        if math.dist(mark.size, size) < 1e-6 and any(mark.coordinates[:2]) and not entry.relative:
            raise entry.error("the width and height are the image's, not a box's; remove those columns", mark)
        if not _is_inside(mark, size):
            raise entry.error(f"lies outside {entry.image!r}, which is {shown}", mark)


def _is_inside(mark: Mark, size: Size) -> bool:
    return all(-OUTSIDE <= at / side <= 1 + OUTSIDE for at, side in zip(mark.centre, size, strict=True))


def _upright(mark: Mark, turn: Orientation) -> Mark:
    ends = turn.turn_upright(np.array(mark.box, np.float32).reshape(2, 2))
    x1, y1, x2, y2 = np.sort(ends, axis=0).ravel().tolist()
    return mark._replace(coordinates=(x1, y1, x2, y2) if mark.is_box else (x1, y1))


def _head(mark: Mark) -> tuple[float, float, float]:
    """Its x, y and size. Only a box around the head gives the size."""
    (x, y), (width, height) = mark.centre, mark.size
    if mark.part != "head" and height >= BODY_SHAPE * width:
        return *head_of_body(x, y, height), math.nan
    if mark.part == "body":  # someone who sits, or is partly hidden, has more head for their height
        return x, y - 0.3 * height, math.nan
    return x, y, math.sqrt(width * height) or math.nan
