"""Running a network on some parts of a frame only.

The parts are packed into one picture, since each call has a cost of its own: it reads all the weights.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines import Session
from edgecount_runtime.inference.cells import Box, Cells, Margin
from edgecount_runtime.inference.scales import Look, Scales
from edgecount_runtime.media.images import Frame, resize

WORTH_A_CUT = 3
"""A patch is cut in two if that saves more than so many squares of the network's step."""
WIDTHS_TRIED = 6
MOST_SHARE = 2 / 3
"""A mosaic of more than this share of the frame saves too little for the surroundings that it lacks."""

_GREY = 128

Bounds = NDArray[np.intp]
"""Rows of minus the top, minus the left, the bottom and the right. Their maximum then holds them all."""


class Patch(NamedTuple):
    """In the network's steps. On that grid, a part gives nearly what it gives in the whole frame."""

    top: int
    left: int
    height: int
    width: int

    def box(self, down: float, across: float) -> Box:
        """Where it lies in an array that has so many rows and columns for each step."""
        rows = slice(round(self.top * down), round((self.top + self.height) * down))
        return rows, slice(round(self.left * across), round((self.left + self.width) * across))


class Renewal(NamedTuple):
    """A look, and the cells that it answers for."""

    look: Look
    cells: Cells

    def onto(self, old: Look) -> Look:
        density, log_size = (np.where(self.cells, *maps) for maps in zip(self.look[:2], old[:2], strict=True))
        return Look(density, log_size, old.scale)


def look_at(
    run: Session, frame: Frame, rule: Scales, scale: float, wanted: Cells, context: Margin
) -> Renewal:
    """It answers for `wanted`, and holds nobody elsewhere; or, if that is most of the frame, for all."""
    maps = np.zeros((2, *wanted.shape), np.float32)
    if not wanted.any():
        return Renewal(Look(maps[0], maps[1], scale), wanted)
    step, cells = rule.step, rule.step // rule.cell
    whole = Patch(0, 0, len(wanted) // cells, wanted.shape[1] // cells)
    patches = _cover(_bounds(wanted, context, cells))
    places = _pack(patches)
    if math.prod(_size(places)) > MOST_SHARE * whole.height * whole.width:
        patches = places = [whole]
        wanted = np.ones_like(wanted)
    mosaic = np.full((*(step * side for side in _size(places)), 3), _GREY, np.uint8)
    for patch, place in zip(patches, places, strict=True):
        part = frame[patch.box(len(frame) / whole.height, frame.shape[1] / whole.width)]
        mosaic[place.box(step, step)] = resize(part, patch.height * step, patch.width * step)
    seen = np.stack(rule.look(run, mosaic, 1)[:2])
    for patch, place in zip(patches, places, strict=True):
        inner = _without_context(patch, whole, context)
        maps[:, *patch.box(cells, cells)][:, *inner] = seen[:, *place.box(cells, cells)][:, *inner]
    return Renewal(Look(maps[0] * wanted, maps[1], scale), wanted)


def _bounds(wanted: Cells, context: Margin, cells: int) -> Bounds:
    """The steps that each cell needs, with its context."""
    places = np.argwhere(wanted)
    firsts = np.maximum(places - (context.above, context.beside), 0) // cells
    lasts = np.minimum(np.add(places, (context.below, context.beside)), np.subtract(wanted.shape, 1)) // cells
    distinct = np.unique((firsts + lasts) @ (2**20, 1), return_index=True)[1]
    return np.hstack([-firsts, lasts + 1])[distinct]


def _cover(bounds: Bounds) -> list[Patch]:
    """One patch around them all; or, if that saves enough, the patches on each side of the best cut."""
    whole = bounds.max(axis=0)
    least, sides = _area(whole) - WORTH_A_CUT, None
    for axis in (0, 1) if len(bounds) > 1 else ():
        ordered = bounds[np.argsort(bounds[:, axis + 2] - bounds[:, axis], kind="stable")]
        before, after = np.maximum.accumulate(ordered[:-1]), np.maximum.accumulate(ordered[:0:-1])[::-1]
        areas = _area(before.T) + _area(after.T)
        if areas[cut := areas.argmin()] < least:
            least, sides = areas[cut], (ordered[: cut + 1], ordered[cut + 1 :])
    if sides:
        return _cover(sides[0]) + _cover(sides[1])
    up, leftward, bottom, right = whole.tolist()
    return [Patch(-up, -leftward, up + bottom, leftward + right)]


def _area(bounds: Bounds) -> Any:
    return (bounds[0] + bounds[2]) * (bounds[1] + bounds[3])


def _pack(patches: list[Patch]) -> list[Patch]:
    """Where each lies in the smallest of a few mosaics."""
    area = sum(patch.height * patch.width for patch in patches)
    least = max(math.isqrt(area) - WIDTHS_TRIED // 2, *(patch.width for patch in patches))
    mosaics = (_stack(patches, width) for width in range(least, least + WIDTHS_TRIED))
    return min(mosaics, key=lambda places: math.prod(_size(places)))


def _stack(patches: list[Patch], width: int) -> list[Patch]:
    """The tallest first, each as high up as there is room."""
    filled, places = [0] * width, list(patches)
    for number, patch in sorted(enumerate(patches), key=lambda item: -item[1].height):
        top, left = min((max(filled[at : at + patch.width]), at) for at in range(width - patch.width + 1))
        filled[left : left + patch.width] = [top + patch.height] * patch.width
        places[number] = Patch(top, left, patch.height, patch.width)
    return places


def _size(places: list[Patch]) -> tuple[int, int]:
    return max(one.top + one.height for one in places), max(one.left + one.width for one in places)


def _without_context(patch: Patch, whole: Patch, context: Margin) -> Box:
    """The cells that a patch answers for. At the frame's edge there is no context to leave out."""
    bottom = -context.below if patch.top + patch.height < whole.height else None
    right = -context.beside if patch.left + patch.width < whole.width else None
    return np.s_[context.above if patch.top else 0 : bottom, context.beside if patch.left else 0 : right]
