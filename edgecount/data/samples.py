"""Labelled frames, whatever layout they came in."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from numpy.typing import NDArray

from edgecount_runtime.card import Card, Thresholds, level_index
from edgecount_runtime.errors import InputError, describe
from edgecount_runtime.images import IMAGE_SUFFIXES
from edgecount_runtime.sources import list_files

VALIDATION_EVERY = 8
"""One block of neighbouring frames in so many is held out."""
MAX_BLOCKS = 64
FOLDS = 5
SPLIT_OF_FOLDER = {
    "train": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
}


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path
    label: NDArray[np.float32] | int
    """Head points as N×2 (x, y) in the upright image's pixels, or only the level's index."""
    corners: NDArray[np.float32] | None = None
    """N×4 (x1, y1, x2, y2), where the labels are boxes."""

    @property
    def boxes(self) -> NDArray[np.float32]:
        if self.corners is None:
            raise InputError(self.path, "is not labelled with boxes, which a detector is scored on")
        return self.corners

    @property
    def has_points(self) -> bool:
        return not isinstance(self.label, int)

    @property
    def points(self) -> NDArray[np.float32]:
        if isinstance(self.label, int):
            raise InputError(self.path, "has only a level; give points or boxes, or choose a level --model")
        return self.label

    @property
    def count(self) -> int:
        return len(self.points)

    def level(self, thresholds: Thresholds) -> int:
        return self.label if isinstance(self.label, int) else level_index(len(self.label), thresholds)


@dataclass(frozen=True)
class DataSet:
    """Each split is in time order, as far as the layout tells."""

    name: str
    train: list[Sample]
    test: list[Sample] = field(default_factory=list)
    validation: list[Sample] = field(default_factory=list)
    thresholds: Thresholds | None = None
    """Where the default thresholds make no sense for the set."""
    scenes: str = ""
    """What the cameras show, for the card of a model that was trained on it."""
    crops: list[Path] = field(default_factory=list)
    backgrounds: list[Path] = field(default_factory=list)
    """A detector learns from crops of its object, and from scenes without it. Those may show people."""

    @property
    def description(self) -> str:
        """The set's line on the card of a model that was trained on it."""
        if self.crops:
            return f"{len(self.crops)} crops and {len(self.backgrounds)} scenes: {self.scenes or self.name}"
        return f"{self.name}, {len(self.split_for_training()[0])} frames" + (
            self.scenes and f": {self.scenes}"
        )

    def split_for_training(self) -> tuple[list[Sample], list[Sample]]:
        return (self.train, self.validation) if self.validation else hold_out(self.train)

    def split(self, name: str) -> list[Sample]:
        """The `test` frames, the `validation` ones, or `all`."""
        if name == "all":
            return self.train + self.validation + self.test
        return self.test if name == "test" else self.split_for_training()[1]

    def fold(self, number: int | None) -> "DataSet":
        """One of the cross-validation's runs, from 1: that fifth of the frames, in order, is the test."""
        if number is None:
            return self
        if self.test:
            raise InputError(self.name, "has test frames of its own, so it takes no --fold")
        start, end = (part * len(self.train) // FOLDS for part in (number - 1, number))
        train, test = self.train[:start] + self.train[end:], self.train[start:end]
        return replace(self, name=f"{self.name} fold {number}", train=train, test=test)

    def as_learnt_by(self, card: Card) -> "DataSet":
        """The fold that a model was trained on, or else the whole set."""
        folds = [] if self.test else [self.fold(number + 1) for number in range(FOLDS)]
        return next((fold for fold in folds if fold.description in card.trained_on), self)


def is_scored_by_count(card: Card, samples: Sequence[Sample]) -> bool:
    """A counter gives a level too, so it can be scored on frames that have no more than that."""
    return card.task != "level" and all(sample.has_points for sample in samples)


def hold_out(samples: Sequence[Sample], *, by_folder: bool = True) -> tuple[list[Sample], list[Sample]]:
    """Split into training and validation frames.

    Neighbours in time are near-duplicates, so whole blocks are held out. Each image folder (a
    sequence, or a level) gives its share, unless it has only one frame.
    """
    folders: dict[Path, list[Sample]] = {}
    for sample in samples:
        folders.setdefault(sample.path.parent if by_folder else Path(), []).append(sample)
    train: list[Sample] = []
    validation: list[Sample] = []
    for frames in folders.values():
        blocks = min(len(frames), VALIDATION_EVERY if len(frames) < 4 * MAX_BLOCKS else MAX_BLOCKS)
        for position, sample in enumerate(frames):
            block = position * blocks // len(frames)
            held = blocks > 1 and block % VALIDATION_EVERY == min(blocks, VALIDATION_EVERY) // 2
            (validation if held else train).append(sample)
    return train, validation


def head_of_body(centre_x: float, centre_y: float, height: float) -> tuple[float, float]:
    return centre_x, centre_y - 0.4 * height


def children(folder: Path) -> dict[str, Path]:
    """A folder's entries by lower-case name."""
    return {path.name.lower(): path for path in sorted(folder.iterdir())} if folder.is_dir() else {}


def images_in(folder: Path) -> Iterable[Path]:
    return list_files(folder, IMAGE_SUFFIXES)


def labelled_images(images: Path, labels: Path, pattern: str) -> Iterator[tuple[Path, Path]]:
    """Each image with its label file, whose name is `pattern` around the image's stem."""
    files = children(labels)
    for image in images_in(images):
        name = pattern.format(image.stem)
        if name.lower() not in files:
            raise InputError(image, f"has no label file {name} in {labels}")
        yield image, files[name.lower()]


def read_mat(path: Path, key: str) -> NDArray[Any]:
    try:
        with path.open("rb") as file:
            variables = scipy.io.loadmat(file, variable_names=[key])
    except Exception as error:  # SciPy raises many kinds for a damaged file
        raise InputError(path, f"cannot be read as a MATLAB file: {describe(error)}") from error
    if key not in variables:
        raise InputError(path, f"has no variable `{key}`")
    return np.asarray(variables[key])


def as_points(values: Any, path: Path) -> NDArray[np.float32]:
    points = np.asarray(values)
    if not points.size:
        return np.empty((0, 2), np.float32)
    if points.dtype.kind not in "fiu" or points.shape[1:] != (2,) or not np.isfinite(points).all():
        raise InputError(path, f"head points must be N×2 finite numbers, not {points.dtype} {points.shape}")
    return points.astype(np.float32)
