"""The `scales` input rule: each head is counted at a scale at which the network knows its size.

The first look is at about width × height. Coarser looks at the whole frame add the heads that are too
large for it. If the frame was shrunk for it, closer looks recount the parts with small heads.
"""

from collections.abc import Callable
from typing import Annotated, ClassVar, NamedTuple

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines import OUTPUT, Outputs, Session
from edgecount_runtime.inference.cells import Box, Cells
from edgecount_runtime.inference.heads import FAINT_HEADS, HEADS, SIZE, Heads, find_heads
from edgecount_runtime.inference.tiling import Density, Tiles, run_in_tiles
from edgecount_runtime.inference.zooming import SMALLEST_GAIN, boxes_around, pool
from edgecount_runtime.media.images import Frame

Positive = Annotated[float, msgspec.Meta(gt=0, le=1000)]

COARSER = 3
"""The ratio of scales between the looks at the whole frame."""
CLOSER = 2
"""The ratio of a closer look's scale to the first's."""
WINDOW = 25
"""The side, in cells, of the surroundings by which crowding is judged."""
TRACE, TRACE_WINDOW = 0.04, 9
"""So many people with small heads, in a window of so many cells, get a closer look."""
SEEN_COARSELY = 10
"""The side, in the pixels of one look, from which heads show in the next coarser look."""
FAINT = 0.3
"""The share of `threshold` from which a peak is a faint head."""


class Look(NamedTuple):
    """The network's maps of a frame at one scale."""

    density: Density
    log_size: Density
    scale: float


LookCloser = Callable[[Box, Box], Look]
"""Gives the closer look at a part of the frame, from its cells in the first look and its pixels."""


class Scales(Tiles, frozen=True, tag="scales"):
    """A frame is scaled to about width × height, and looked at again for its largest and smallest heads."""

    largest_head: Positive
    """The side, in the pixels that are fed, up to which the network finds heads."""
    small_head: Positive
    """In a frame that was shrunk, smaller heads get a closer look."""
    threshold: Positive
    """The least mass of a head."""
    crowded: Positive
    """Up to so many people in a window, heads are counted. From twice as many, the map is summed."""

    outputs: ClassVar[tuple[str, ...]] = (OUTPUT, SIZE)
    finds_heads: ClassVar[bool] = True

    def first_scale(self, height: int, width: int) -> float:
        # Below a half, small heads would leave no trace to look closer at.
        return min(max(self.fitting_scale(height, width), 0.5), 2)

    def feed(self, run: Session, fitted: Frame) -> Outputs:
        size = fitted.shape[:2]
        looks = [self.look(run, fitted, scale) for scale in self.whole_scales(size)]
        if not self.looks_closer(size):
            return self.combine(looks, size)
        wanted, scale = self.needing_closer_look(looks[0]), self.closer_scale(size)
        return self.combine(looks, size, (wanted, lambda _, pixels: self.look(run, fitted[pixels], scale)))

    def whole_scales(self, size: tuple[int, ...]) -> list[float]:
        """Of the first look and the coarser ones."""
        scales = [self.first_scale(*size)]
        while min(size) * scales[-1] > 2.5 * self.largest_head:
            scales.append(scales[-1] / COARSER)
        return scales

    def looks_closer(self, size: tuple[int, ...]) -> bool:
        return self.first_scale(*size) * SMALLEST_GAIN < 1

    def closer_scale(self, size: tuple[int, ...]) -> float:
        return max(1, CLOSER * self.fitting_scale(*size))

    def needing_closer_look(self, first: Look) -> Cells:
        return in_window(first.density * (first.log_size < np.log(self.small_head)), TRACE_WINDOW) > TRACE

    def combine(
        self, looks: list[Look], size: tuple[int, ...], closer: tuple[Cells, LookCloser] | None = None
    ) -> Outputs:
        """The people of a frame of this size. `closer` is where to look closer, and how."""
        first, *coarser = looks
        found = self._people(_confirmed(first, coarser[0]) if coarser else first, size)
        if closer:
            # A frame that was enlarged before it came has no more to show, and its blur hides people.
            found = max(self._look_closer(found, size, *closer), found, key=_Found.total)
        for look in coarser:
            large = self._sure(self.heads(look, size), 0.85 * self.largest_head / COARSER / look.scale)
            found = found.with_heads(large, size)
        is_sure = found.heads[:, 3] >= self.threshold
        return {OUTPUT: found.density(size), HEADS: found.heads[is_sure], FAINT_HEADS: found.heads[~is_sure]}

    def look(self, run: Session, frame: Frame, scale: float) -> Look:
        maps = run_in_tiles(run, frame, self, scale)
        return Look(maps[OUTPUT], maps[SIZE], scale)

    def heads(self, look: Look, size: tuple[int, ...]) -> Heads:
        """Faint ones too, in the pixels of a frame of this size."""
        heads = find_heads(look.density, look.log_size, self.cell)
        down, across = np.divide(size, look.density.shape) / self.cell
        heads[:, :3] *= across, down, np.sqrt(across * down)
        return heads[heads[:, 3] >= FAINT * self.threshold]

    def _sure(self, heads: Heads, least_side: float) -> Heads:
        return heads[(heads[:, 2] >= least_side) & (heads[:, 3] >= self.threshold)]

    def _people(self, look: Look, size: tuple[int, ...]) -> "_Found":
        heads = self.heads(look, size)
        # The share rises with the crowding, so a count does not jump as a crowd grows.
        summed = np.clip(in_window(look.density, WINDOW) / self.crowded - 1, 0, 1)
        apart = (1 - summed[cells_of(heads, summed.shape, size)]) * (heads[:, 3] >= self.threshold)
        return _Found(look.density * summed, heads, apart.astype(np.float32))

    def _look_closer(
        self, found: "_Found", size: tuple[int, ...], recounted: Cells, look_closer: LookCloser
    ) -> "_Found":
        cell, wanted = np.divide(size, recounted.shape), recounted.copy()
        large = self._sure(found.heads, 0.85 * self.largest_head / self.closer_scale(size))
        for left, top, width, height in boxes_around(wanted, self) if wanted.any() else ():
            cells = np.s_[top : top + height, left : left + width]
            inside = np.zeros_like(wanted)
            inside[cells], wanted[cells] = wanted[cells], False  # boxes can overlap
            start = np.floor(cell * (top, left)).astype(int)
            stop = np.minimum(np.ceil(cell * (top + height, left + width)).astype(int), size)
            pixels = np.s_[start[0] : stop[0], start[1] : stop[1]]
            closer = self._people(look_closer(cells, pixels), tuple(stop - start))
            closer.heads[:, :2] += start[::-1]
            crowd = np.zeros(wanted.shape, np.float32)
            crowd[cells] = pool(closer.crowd, width, height)
            found = found.replaced(inside, closer._replace(crowd=crowd), size)
        return found.with_heads(large[recounted[cells_of(large, wanted.shape, size)]], size)


def _confirmed(look: Look, coarser: Look) -> Look:
    """A real crowd shows at a coarser scale too, if its heads are large enough. Rows of seats seldom do."""
    is_large = look.log_size > np.log(SEEN_COARSELY)
    ratio = coarser.density.size / look.density.size
    coarse = in_window(cv2.resize(coarser.density, look.density.shape[::-1]) * ratio, WINDOW)
    share = np.minimum(1, (5 * coarse + 2) / (in_window(look.density * is_large, WINDOW) + 1e-3))
    return look._replace(density=np.where(is_large, look.density * share**3, look.density))


class _Found(NamedTuple):
    """A frame's people, each either in the map or with a head. Sizes are the frame's (height, width)."""

    crowd: Density
    heads: Heads
    people: NDArray[np.float32]
    """For each head, as far as the map does not hold them."""

    def replaced(self, inside: Cells, other: "_Found", size: tuple[int, ...]) -> "_Found":
        kept = ~inside[cells_of(self.heads, inside.shape, size)]
        taken = inside[cells_of(other.heads, inside.shape, size)]
        return _Found(
            np.where(inside, other.crowd, self.crowd),
            np.concatenate([self.heads[kept], other.heads[taken]]),
            np.concatenate([self.people[kept], other.people[taken]]),
        )

    def with_heads(self, large: Heads, size: tuple[int, ...]) -> "_Found":
        """Each of these heads takes the place of whatever was found on it."""
        if not len(large):
            return self
        covered = np.zeros(self.crowd.shape, np.uint8)
        for row, column, side in zip(*cells_of(large, covered.shape, size), large[:, 2], strict=True):
            radius = round(0.5 * float(side) * len(covered) / size[0])
            cv2.circle(covered, (int(column), int(row)), radius, [1], cv2.FILLED)
        alone = _Found(np.zeros_like(self.crowd), large, np.ones(len(large), np.float32))
        return self.replaced(covered.astype(bool), alone, size)

    def total(self) -> float:
        return float(self.crowd.sum() + self.people.sum())

    def density(self, size: tuple[int, ...]) -> Density:
        whole = self.crowd.astype(np.float32)
        np.add.at(whole, cells_of(self.heads, whole.shape, size), self.people)
        return whole


def in_window(density: Density, side: int) -> Density:
    summed = cv2.boxFilter(density, -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(summed)


def cells_of(heads: Heads, grid: tuple[int, ...], size: tuple[int, ...]) -> tuple[NDArray[np.intp], ...]:
    """The heads' rows and columns in a grid over a frame of this size."""
    cells = (heads[:, 1::-1] * np.divide(grid, size)).astype(np.intp)
    return tuple(np.minimum(cells, np.subtract(grid, 1)).T)
