"""Labelled frames, whatever layout they came in."""

import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.errors import InputError, printable
from edgecount_runtime.model.card import FRAME_ID_BYTES, Card, Thresholds, TrainingSet, level_index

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

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Sample:
    path: Path
    label: NDArray[np.float32] | int
    """Head points as N×2 (x, y) in the upright image's pixels, or only the level's index."""
    corners: NDArray[np.float32] | None = None
    """N×4 (x1, y1, x2, y2), where the labels are boxes."""
    set_name: str = ""
    """Filled in by the `DataSet` that holds it."""
    sizes: NDArray[np.float32] | None = None
    """Each head's size in pixels, or NaN where it is unknown. None for plain points."""
    masses: NDArray[np.float32] | None = None
    """How many people each point stands for. None means one each."""
    unknown: NDArray[np.float32] | None = None
    """M×4 boxes in which the labels say nothing."""
    complete: bool = True
    """False if only the surroundings of the labelled heads are known."""

    @cached_property
    def frame_id(self) -> bytes:
        """A checksum of the image file, which stays the same when it is moved or renamed."""
        try:
            return zlib.crc32(self.path.read_bytes()).to_bytes(FRAME_ID_BYTES)
        except OSError as error:
            raise InputError(self.path, error) from error

    @property
    def boxes(self) -> NDArray[np.float32]:
        if self.corners is None:
            raise InputError(self.path, "is not labelled with boxes, which a detector is scored on")
        return self.corners

    @property
    def has_points(self) -> bool:
        return not isinstance(self.label, int)

    def require_points(self) -> NDArray[np.float32]:
        if isinstance(self.label, int):
            raise InputError(self.path, "has only a level; give points or boxes, or choose a level --model")
        return self.label

    @property
    def points(self) -> NDArray[np.float32]:
        return self.require_points()

    @property
    def count(self) -> int:
        return len(self.points)

    @property
    def people(self) -> float:
        """As `count`, but a point may stand for several."""
        return self.count if self.masses is None else float(self.masses.sum())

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
    fold_number: int | None = None
    weight: float | None = None
    """How often training draws from the set, against the others."""
    role: str = "heads"
    """What it teaches. A set whose role is `validation` needs no training frames."""
    labelled_by: str = "people"
    holds_out: bool = True
    """False to train on all of `train`, even if `validation` is empty."""
    unlabelled: list[Path] = field(default_factory=list)
    """Images among the user's own that no label names."""

    def __post_init__(self) -> None:
        for split in "train", "validation", "test":
            named = [
                sample if sample.set_name == self.name else replace(sample, set_name=self.name)
                for sample in getattr(self, split)
            ]
            object.__setattr__(self, split, named)

    @property
    def title(self) -> str:
        return f"{self.name} fold {self.fold_number}" if self.fold_number else self.name

    @cached_property
    def _kept_and_held(self) -> KeptAndHeld:
        if not self.holds_out:
            return self.train, self.validation
        train = without_copies(self.train, self.validation + self.test)
        if copies := len(self.train) - len(train):
            log.warning(
                "%s: left out %d training frames that are validation or test frames too", self.name, copies
            )
        return (train, self.validation) if self.validation else hold_out(train)

    def split_for_training(self) -> KeptAndHeld:
        """The training frames, and the validation frames."""
        return self._kept_and_held

    def split(self, name: str) -> list[Sample]:
        """The `train`, `validation` or `test` frames as training uses them, or `all`."""
        if name == "all":
            return self.train + self.validation + self.test
        return self.test if name == "test" else self.split_for_training()[name == "validation"]

    def for_card(self) -> TrainingSet:
        """The set's entry on the card of a model that was trained on it. This reads each training file."""
        entry = partial(TrainingSet, weight=self.weight, labelled_by=self.labelled_by)
        if self.crops:
            name = printable(self.scenes or self.name)
            return entry(name, len(self.backgrounds), role="crops", crops=len(self.crops))
        learnt = self.split("train")
        ids = b"".join(sorted({sample.frame_id for sample in learnt}))
        return entry(
            printable(self.name), len(learnt), self.scenes, self.fold_number, self.role, frame_ids=ids
        )

    def fold(self, number: int | None) -> "DataSet":
        """One of the cross-validation's runs, from 1: that fifth of each image folder is the test."""
        if number is None:
            return self
        if self.test:
            raise InputError(self.name, "has test frames of its own, so it takes no --fold")
        train, test = _split_each_folder(self.train, partial(_take_fold, number=number))
        return replace(self, fold_number=number, train=train, test=test)

    def as_learnt_by(self, card: Card) -> "DataSet":
        """The fold that a model was trained on, or else the whole set."""
        for learnt in card.training_sets:
            if learnt.fold and not self.test:
                fold = self.fold(learnt.fold)
                ids = learnt.ids
                if {one.frame_id for one in fold.split("train")} == ids if ids else fold._is_named_by(learnt):
                    return fold
        return self

    def frames_to_score(self, card: Card, split: str | None = None) -> "Choice":
        """The frames of `split`, or by default the test frames, or else all, less those that were learnt.

        Learnt frames would flatter a model. They are known by their content, wherever they are now.
        """
        data = self.as_learnt_by(card)
        name = split or ("test" if data.test else "all")
        samples = data.split(name)
        ids = set().union(*(learnt.ids for learnt in card.training_sets))
        learnt = {sample for sample in samples if ids and _is_among(sample, ids)}
        # Cards before version 4 know a set only by its name and size.
        if namesakes := [one for one in card.training_sets if not one.frame_ids and one.name == data.name]:
            if any(map(data._is_named_by, namesakes)):
                learnt |= set(data.split("train")).intersection(samples)
            elif not split and not data.test:
                raise InputError(
                    data.name,
                    "has changed since a folder of this name trained the model, so learnt frames may "
                    "flatter it; put new frames in its test/, or add --split all",
                )
        if learnt and not split:
            if not (samples := [sample for sample in samples if sample not in learnt]):
                raise InputError(
                    data.name, f"the model has learnt every frame; to score them, add --split {name}"
                )
            if name == "all":
                name = "validation" if set(samples) == set(data.split("validation")) else "unlearnt"
        return Choice(data, name, samples, len(learnt))

    def _is_named_by(self, learnt: TrainingSet) -> bool:
        here = self.name, self.fold_number, len(self.split("train"))
        return here == (learnt.name, learnt.fold, learnt.frames)


class Choice(NamedTuple):
    """The frames to score a model on."""

    data: DataSet
    split: str
    samples: list[Sample]
    learnt: int
    """How many learnt frames were left out or, if the split was asked for, are among them."""


def _is_among(sample: Sample, ids: set[bytes]) -> bool:
    try:
        return sample.frame_id in ids
    except InputError:
        return False  # scoring reports the file, and goes on with the others


def is_scored_by_count(card: Card, samples: Sequence[Sample]) -> bool:
    """A counter gives a level too, so it can be scored on frames that have no more than that."""
    return card.task == "density" and all(sample.has_points for sample in samples)


def without_copies(samples: list[Sample], others: list[Sample]) -> list[Sample]:
    """Those of `samples` whose files are not among `others` too, under any name."""
    if not others:
        return samples
    of_size: dict[int, list[Sample]] = defaultdict(list)
    for other in others:
        of_size[_file_size(other)].append(other)
    sizes = {sample: _file_size(sample) for sample in samples}
    ids = {(size, other.frame_id) for size in set(sizes.values()) - {0} for other in of_size.get(size, [])}
    shared = {size for size, _ in ids}
    return [
        sample for sample, size in sizes.items() if size not in shared or (size, sample.frame_id) not in ids
    ]


def _file_size(sample: Sample) -> int:
    try:
        return sample.path.stat().st_size
    except OSError:
        return 0  # reading the image reports it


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
