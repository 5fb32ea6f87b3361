"""Labelled frames, whatever layout they came in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.errors import InputError
from edgecount_runtime.model.card import Card, Thresholds, level_index

T = TypeVar("T")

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


KeptAndHeld = tuple[list[Sample], list[Sample]]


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

    def split_for_training(self) -> KeptAndHeld:
        return (self.train, self.validation) if self.validation else hold_out(self.train)

    def split(self, name: str) -> list[Sample]:
        """The `test` frames, the `validation` ones, or `all`."""
        if name == "all":
            return self.train + self.validation + self.test
        return self.test if name == "test" else self.split_for_training()[1]

    def fold(self, number: int | None) -> "DataSet":
        """One of the cross-validation's runs, from 1: that fifth of each image folder is the test."""
        if number is None:
            return self
        if self.test:
            raise InputError(self.name, "has test frames of its own, so it takes no --fold")
        train, test = _split_each_folder(self.train, partial(_take_fold, number=number))
        return replace(self, name=f"{self.name} fold {number}", train=train, test=test)

    def shares_name_with_one_of(self, card: Card) -> bool:
        return any(line.startswith(f"{self.name}, ") for line in card.trained_on)

    def as_learnt_by(self, card: Card) -> "DataSet":
        """The fold that a model was trained on, or else the whole set."""
        folds = [] if self.test else [self.fold(number + 1) for number in range(FOLDS)]
        return next((fold for fold in folds if fold.description in card.trained_on), self)


def is_scored_by_count(card: Card, samples: Sequence[Sample]) -> bool:
    """A counter gives a level too, so it can be scored on frames that have no more than that."""
    return card.task == "density" and all(sample.has_points for sample in samples)


def hold_out(samples: Sequence[Sample]) -> KeptAndHeld:
    """Split into training and validation frames.

    Neighbours in time are near-duplicates, so whole blocks are held out. Each image folder (a
    sequence, or a level) gives its share, unless it has only one frame.
    """
    return _split_each_folder(samples, hold_out_blocks)


def _split_each_folder(
    samples: Sequence[Sample], split: Callable[[list[Sample]], KeptAndHeld]
) -> KeptAndHeld:
    folders: dict[Path, list[Sample]] = {}
    for sample in samples:
        folders.setdefault(sample.path.parent, []).append(sample)
    parts = [split(folder) for folder in folders.values()]
    return [one for kept, _ in parts for one in kept], [one for _, held in parts for one in held]


def _take_fold(samples: list[Sample], number: int) -> KeptAndHeld:
    start, end = (part * len(samples) // FOLDS for part in (number - 1, number))
    return samples[:start] + samples[end:], samples[start:end]


def hold_out_blocks(items: Sequence[T]) -> tuple[list[T], list[T]]:
    blocks = min(len(items), VALIDATION_EVERY if len(items) < 4 * MAX_BLOCKS else MAX_BLOCKS)
    kept: list[T] = []
    held: list[T] = []
    for position, item in enumerate(items):
        block = position * blocks // len(items)
        is_held = blocks > 1 and block % VALIDATION_EVERY == min(blocks, VALIDATION_EVERY) // 2
        (held if is_held else kept).append(item)
    return kept, held


def head_of_body(centre_x: float, centre_y: float, height: float) -> tuple[float, float]:
    return centre_x, centre_y - 0.4 * height
