"""The `scales` input rule: each head is counted at a scale at which the network knows its size.

A frame is looked at several times, from coarse to fine. Each look keeps its large heads, and leaves
the rest to the next. Up to the first scale the whole frame is looked at, and past it only the parts
with tiny heads.
"""

from typing import Annotated, ClassVar, NamedTuple

import cv2
import msgspec
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines import OUTPUT, Outputs, Session
from edgecount_runtime.inference.heads import FAINT_HEADS, HEADS, SIZE, Heads, find_heads
from edgecount_runtime.inference.tiling import Density, Tiles, run_in_tiles
from edgecount_runtime.inference.zooming import SMALLEST_GAIN, boxes_around, pool
from edgecount_runtime.media.images import Frame

Positive = Annotated[float, msgspec.Meta(gt=0, le=1000)]

COARSER = 3
"""The ratio of scales between the looks at the whole frame."""
WINDOW = 9
"""The side, in cells, of the surroundings by which crowding is judged."""
FAINT = 0.3
"""The share of `threshold` from which a peak is a faint head."""


class Scales(Tiles, frozen=True, tag="scales"):
    """A frame is scaled to about width × height, and looked at again for its largest and tiniest heads."""

    largest_head: Positive
    """The side, in the pixels that are fed, up to which the network finds heads."""
    tiny_head: Positive
    """Heads that are smaller than this get a closer look, ..."""
    tiny_mass: Positive
    """... where a window holds so many people of them."""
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
        # Enlarging adds no detail, but spreads tiny heads over more of the network's cells.
        closest = min(max(3 * self.fitting_scale(*size), 1), 3)
        scale = self.first_scale(*size)
        found = self._look_closely(run, fitted, scale, closest)
        while min(size) * scale > 2.5 * self.largest_head:
            scale /= COARSER
            _, _, heads = self._look(run, fitted, scale)
            found = found.with_heads(self._large(heads, scale), size)
        is_sure = found.heads[:, 3] >= self.threshold
        return {OUTPUT: found.density(size), HEADS: found.heads[is_sure], FAINT_HEADS: found.heads[~is_sure]}

    def _look(self, run: Session, frame: Frame, scale: float) -> tuple[Density, Density, Heads]:
        """The two maps, and the heads, faint ones too, in the frame's pixels."""
        maps = run_in_tiles(run, frame, self, scale)
        heads = find_heads(maps[OUTPUT], maps[SIZE], self.cell)
        down, across = np.divide(frame.shape[:2], maps[OUTPUT].shape) / self.cell
        heads[:, :3] *= across, down, np.sqrt(across * down)
        return maps[OUTPUT], maps[SIZE], heads[heads[:, 3] >= FAINT * self.threshold]

    def _large(self, heads: Heads, scale: float) -> Heads:
        """Those that a finer look may miss."""
        is_large = heads[:, 2] * scale >= 0.85 * self.largest_head / COARSER
        return heads[is_large & (heads[:, 3] >= self.threshold)]

    def _look_closely(self, run: Session, frame: Frame, scale: float, closest: float) -> "_Found":
        density, log_size, heads = self._look(run, frame, scale)
        size = frame.shape[:2]
        # The share rises with the crowding, so a count does not jump as a crowd grows.
        summed = np.clip(_in_window(density) / self.crowded - 1, 0, 1)
        people = np.maximum(1, np.rint(heads[:, 3])) * (1 - summed[_cells(heads, summed.shape, size)])
        found = _Found(density * summed, heads, people * (heads[:, 3] >= self.threshold))
        if (closer := min(2 * scale, closest)) < SMALLEST_GAIN * scale:
            return found
        wanted = _in_window(density * (log_size < np.log(self.tiny_head))) > self.tiny_mass
        cell = np.divide(size, density.shape)
        for left, top, width, height in boxes_around(wanted, self) if wanted.any() else ():
            cells = np.s_[top : top + height, left : left + width]
            inside = np.zeros_like(wanted)
            inside[cells], wanted[cells] = wanted[cells], False  # boxes can overlap
            start = np.floor(cell * (top, left)).astype(int)
            stop = np.ceil(cell * (top + height, left + width)).astype(int)
            finer = self._look_closely(run, frame[tuple(map(slice, start, stop))], closer, closest)
            finer.heads[:, :2] += start[::-1]
            crowd = np.zeros_like(density)
            crowd[cells] = pool(finer.crowd, width, height)
            large = self._large(found.heads[inside[_cells(found.heads, inside.shape, size)]], scale / 1.5)
            found = found.replaced(inside, finer._replace(crowd=crowd), size).with_heads(large, size)
        return found


class _Found(NamedTuple):
    """A frame's people, each either in the map or with a head. Sizes are the frame's (height, width)."""

    crowd: Density
    heads: Heads
    people: NDArray[np.float32]
    """For each head, as far as the map does not hold them."""

    def replaced(self, inside: NDArray[np.bool_], other: "_Found", size: tuple[int, ...]) -> "_Found":
        kept = ~inside[_cells(self.heads, inside.shape, size)]
        taken = inside[_cells(other.heads, inside.shape, size)]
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
        for row, column, side in zip(*_cells(large, covered.shape, size), large[:, 2], strict=True):
            radius = round(0.5 * float(side) * len(covered) / size[0])
            cv2.circle(covered, (int(column), int(row)), radius, [1], cv2.FILLED)
        alone = _Found(np.zeros_like(self.crowd), large, np.ones(len(large), np.float32))
        return self.replaced(covered.astype(bool), alone, size)

    def density(self, size: tuple[int, ...]) -> Density:
        whole = self.crowd.astype(np.float32)
        np.add.at(whole, _cells(self.heads, whole.shape, size), self.people)
        return whole


def _in_window(density: Density) -> Density:
    summed = cv2.boxFilter(density, -1, (WINDOW, WINDOW), normalize=False, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(summed)


def _cells(heads: Heads, grid: tuple[int, ...], size: tuple[int, ...]) -> tuple[NDArray[np.intp], ...]:
    """The heads' rows and columns in a grid over a frame of this size."""
    cells = (heads[:, 1::-1] * np.divide(grid, size)).astype(np.intp)
    return tuple(np.minimum(cells, np.subtract(grid, 1)).T)
