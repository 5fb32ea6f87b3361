"""Training crops: pictures at random scales, with maps of their labels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import KDTree

from edgecount.data.samples import Sample
from edgecount_runtime.inference.tiling import Tiles
from edgecount_runtime.media.images import Frame, rescale

Floats = NDArray[np.float32]

SMALLEST_PIECE = 48
"""Pixels. A narrower rest of a crop stays black."""
SMALLEST_HEAD = 6.0
MOST_ENLARGED = 3
CLOSEST_SPACING = 12
"""Pixels between people, on average, past which a frame is not shrunk: the labels would show nothing."""
FAR_HEAD = 10
"""Pixels. A level model's cameras mostly show smaller heads."""
UNSURE_SIZE = 1.7
"""Heads past the rule's largest are unknown up to so many times its size, and then count as nobody."""


class Picture(NamedTuple):
    frame: Frame
    heads: Floats
    """Rows of x, y, size (NaN if it is unknown), mass, and the distance to the neighbours."""
    unknown: Floats
    complete: bool


def picture_of(sample: Sample, frame: Frame, shrink: float = 1) -> Picture:
    """`shrink` is how many times smaller than its file the frame is."""
    count = sample.count
    # The public sets keep a few heads just outside the frame, and count them.
    points = np.clip(sample.points / shrink, 0, np.subtract(frame.shape[1::-1], 0.01))
    sizes = np.full(count, np.nan) if sample.sizes is None else sample.sizes / shrink
    masses = np.ones(count) if sample.masses is None else sample.masses
    spacing = KDTree(points).query(points, [2, 3, 4])[0].mean(axis=1) if count else sizes
    unknown = np.empty((0, 4), np.float32) if sample.unknown is None else sample.unknown / shrink
    heads = np.column_stack([points, sizes, masses, np.minimum(spacing, 1e4)]).astype(np.float32)
    return Picture(frame, heads, unknown, sample.complete)


class Crop(NamedTuple):
    frame: Frame
    maps: Floats
    """For each cell: people; 1 if that is known; the least and the most that their log size may be."""

    def mirrored(self) -> "Crop":
        return Crop(cv2.flip(self.frame, 1), self.maps[..., ::-1].copy())

    def above(self, other: "Crop", rows: int) -> "Crop":
        """Its first rows of cells, and the other's rest: a new crowd, with the perspective kept."""
        pixels = rows * len(self.frame) // self.maps.shape[1]
        frame = np.vstack([self.frame[:pixels], other.frame[pixels:]])
        return Crop(frame, np.concatenate([self.maps[:, :rows], other.maps[:, rows:]], axis=1))


@dataclass(frozen=True)
class Cropper:
    side: int
    cell: int
    largest_head: float
    rng: Generator
    strength: float

    def crop(self, first: Picture, another: Callable[[], Picture]) -> Crop:
        """A square of the picture. Where that comes out smaller than the square, others fill the rest."""
        cell, cells = self.cell, self.side // self.cell
        crop = Crop(np.zeros((self.side, self.side, 3), np.uint8), np.zeros((4, cells, cells), np.float32))
        crop.maps[1] = 1
        free = [(0, 0, cells, cells)]
        while free:
            top, left, rows, columns = free.pop()
            piece = self._piece(another() if top or left else first, rows, columns)
            _, height, width = piece.maps.shape
            crop.maps[:, top : top + height, left : left + width] = piece.maps
            crop.frame[top * cell : (top + height) * cell, left * cell : (left + width) * cell] = piece.frame
            rest = (top, left + width, height, columns - width), (top + height, left, rows - height, columns)
            free += [part for part in rest if min(part[2:]) * cell >= SMALLEST_PIECE]
        return crop

    def _piece(self, picture: Picture, rows: int, columns: int) -> Crop:
        """As much of the picture, at a random scale, as fits into so many cells."""
        rng, cell, extent = self.rng, self.cell, np.array(picture.frame.shape[1::-1])
        head = rng.choice(picture.heads) if len(picture.heads) else None
        stretch = np.exp(rng.normal(0, 0.05 * self.strength) * np.array([1, -1]))
        scale = self._scale(picture, head) * stretch
        grid = np.clip(np.rint(extent * scale / cell), 1, (columns, rows)).astype(int)
        window = np.clip(np.rint(grid * cell / scale), 1, extent).astype(int)
        corner = rng.integers(extent - window, endpoint=True)
        if head is not None and (rng.random() < 0.6 or not np.isnan(head[2])):
            corner = np.clip(head[:2] - rng.uniform(0.05, 0.95, 2) * window, 0, extent - window).astype(int)
        (left, top), (right, bottom) = corner, corner + window
        frame = picture.frame[top:bottom, left:right]
        if scale.max() < 0.5 and self._smooths():
            frame = rescale(frame, scale.max())
        scale = grid * cell / window
        heads = picture.heads.copy()
        heads[:, :2] = (heads[:, :2] - corner) * scale
        heads[:, 2::2] *= math.sqrt(scale.prod())
        unknown = (picture.unknown - np.tile(corner, 2)) * np.tile(scale, 2)
        seen = Picture(cv2.resize(frame, (grid * cell).tolist()), heads, unknown, picture.complete)
        return Crop(seen.frame, label_maps(seen, cell, self.largest_head))

    def _scale(self, picture: Picture, head: Floats | None) -> float | NDArray[np.float64]:
        """For both sides, or across and down. `head` is the one that the piece will most likely show."""
        raise NotImplementedError

    def _smooths(self) -> bool:
        return True


@dataclass(frozen=True)
class HeadCropper(Cropper):
    """For a counter: it shows heads at the sizes that the network must know."""

    rule: Tiles

    def _scale(self, picture: Picture, head: Floats | None) -> float:
        rng, (height, width, _) = self.rng, picture.frame.shape
        first = self.rule.first_scale(height, width)
        if head is None:
            wanted = first * math.exp(self.strength * rng.uniform(-2, 0.3))
        elif np.isnan(head[2]) or math.isinf(self.largest_head):
            zoom = rng.uniform(-1.1, 0.8) if rng.random() < 0.4 else rng.normal(0, 0.22)
            if head[4] * first < 18 and rng.random() < 0.5:  # as the closer look will see it
                zoom = rng.normal(math.log(2), 0.15)
            spacing = math.sqrt(height * width / len(picture.heads))
            wanted = max(first * math.exp(self.strength * zoom), min(1, CLOSEST_SPACING / spacing))
        else:
            # Now and then far too large, so that it learns not to take the parts of a face for heads.
            least, most = SMALLEST_HEAD, 1.05 * self.largest_head
            if rng.random() < 0.05:
                least, most = UNSURE_SIZE * most, 4 * most
            wanted = least * (most / least) ** rng.beta(1.4, 1.1) / head[2]
        return max(min(wanted, MOST_ENLARGED), min(1.3 * SMALLEST_PIECE / min(height, width), 1))


@dataclass(frozen=True)
class ViewCropper(Cropper):
    """For a level model: it shows about a whole picture, stretched to the square."""

    crowd: int
    """Of a picture with more people it shows a part, so that every level comes up."""

    def _scale(self, picture: Picture, head: Floats | None) -> NDArray[np.float64]:
        rng, whole = self.rng, self.side / np.array(picture.frame.shape[1::-1])
        zoom = rng.uniform(-0.15, 0.25)
        if head is None:
            zoom = rng.uniform(-0.5, 0.6)
        elif len(picture.heads) > self.crowd:
            zoom += rng.uniform(0, 0.75) * math.log(len(picture.heads) / self.crowd)
        elif (size := head[2] * math.sqrt(whole.prod())) > FAR_HEAD:
            # Pictures of a few near people make a crowd when several share the square.
            zoom -= min(rng.uniform(0, math.log(2 * size / FAR_HEAD)), 1.2)
        return np.asarray(whole * math.exp(self.strength * zoom))

    def _smooths(self) -> bool:
        """Inference skips pixels of a large frame, but not of a JPEG that it decodes small."""
        return self.rng.random() < 0.5


def label_maps(picture: Picture, cell: int, largest_head: float) -> Floats:
    """The maps of a `Crop`. Each head's shares add up to its mass, at a border too."""
    rows, columns = (side // cell for side in picture.frame.shape[:2])
    heads = picture.heads
    centres, sizes = heads[:, :2], heads[:, 2:3]
    inside = np.asarray(((centres >= 0) & (centres < (columns * cell, rows * cell))).all(axis=1))

    def around(chosen: NDArray[np.bool_], reach: float) -> Floats:
        half = reach * np.nan_to_num(sizes[chosen], nan=cell)
        return np.hstack([centres[chosen] - half, centres[chosen] + half])

    known = np.full((rows, columns), picture.complete, np.float32)
    if not picture.complete:
        _fill(known, around(inside, 1.2) / cell, 1)
    _fill(known, picture.unknown / cell, 0)
    too_large, sized = heads[:, 2] > largest_head, ~np.isnan(heads[:, 2])
    unsure = too_large & (heads[:, 2] < UNSURE_SIZE * largest_head)
    # Part of a head may show, though its centre is outside.
    _fill(known, around(unsure | (sized & ~inside & ~too_large), 0.5) / cell, 0)
    counted = inside & ~too_large
    _fill(known, around(counted & sized, 0.4) / cell, 1)

    x, y, size, mass, spacing = heads[counted].T
    reach = np.maximum(1, np.nan_to_num(0.3 * size / cell))
    down, across = _shares(y / cell, reach, rows), _shares(x / cell, reach, columns)
    # A head whose size is not labelled is no larger than the room that its neighbours leave it.
    least, most = (
        np.log(np.fmax(size, 2)),
        np.log(np.maximum(np.where(np.isnan(size), 1.2 * spacing, size), 2)),
    )
    people, *bounds = (down.T @ (across * (mass * values)[:, None]) for values in (1, least, most))
    return np.array([people, known, *(bound / np.maximum(people, 1e-9) for bound in bounds)], np.float32)


def _shares(places: Floats, reach: Floats, cells: int) -> Floats:
    distance = np.abs(np.clip(places - 0.5, 0, cells - 1)[:, None] - np.arange(cells, dtype=np.float32))
    shares = np.maximum(0, 1 - distance / reach[:, None])
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _fill(cells: Floats, boxes: NDArray[np.floating], value: float) -> None:
    """Set every cell that a box touches."""
    edges = np.hstack([np.floor(boxes[:, :2]), np.ceil(boxes[:, 2:])]).clip(0).astype(int)
    for left, top, right, bottom in edges.tolist():
        cells[top:bottom, left:right] = value
