"""The model card, which travels inside every checkpoint and exported file."""

import re
from bisect import bisect_right
from pathlib import Path
from typing import Literal, Self

import msgspec

from edgecount_runtime.errors import ModelError
from edgecount_runtime.inference.input_rules import InputRule
from edgecount_runtime.inference.pyramid import Pyramid

CARD_VERSION = 5
FRAME_ID_BYTES = 4
LEVELS = ("low", "medium", "high")
DEFAULT_THRESHOLDS = (10, 20)

Task = Literal["level", "density", "detection"]
Precision = Literal["fp32", "int8"]
PRECISIONS: tuple[Precision, ...] = ("fp32", "int8")
Thresholds = tuple[int, int]
"""The smallest counts that are `medium` and `high`."""

Settings = dict[str, str | int]


class Score(msgspec.Struct, frozen=True):
    """One measurement of the checkpoint, in fp32."""

    data: str
    split: str
    frames: int
    metric: str
    value: float

    def __str__(self) -> str:
        return f"{self.metric} {self.value:.4g} on {self.frames} {self.split} frames of {self.data}"


class TrainingSet(msgspec.Struct, frozen=True, omit_defaults=True):
    """A data set that the weights have learnt."""

    name: str
    frames: int
    """How many were trained on. For a detector, the scenes without its object."""
    scenes: str = ""
    fold: int | None = None
    role: str = "heads"
    """What the set teaches."""
    weight: float | None = None
    """How often it was drawn, against the other sets. None where all frames were equally likely."""
    labelled_by: str = "people"
    crops: int = 0
    """A detector's examples of its object."""
    frame_ids: bytes = b""
    """A checksum of each learnt image file, one after another. Cards before version 4 have none."""

    @classmethod
    def from_line(cls, line: str) -> Self:
        """Read the sentence that described a set in cards 1 to 3."""
        if found := re.fullmatch(r"(?s)(.*?)(?: fold ([1-5]))?, (\d+) frames(?:: (.*))?", line):
            return cls(found[1], int(found[3]), found[4] or "", int(found[2]) if found[2] else None)
        if found := re.fullmatch(r"(?s)(\d+) crops and (\d+) scenes: (.*)", line):
            return cls(found[3], int(found[2]), role="crops", crops=int(found[1]))
        return cls(line, 0)

    @property
    def ids(self) -> set[bytes]:
        starts = range(0, len(self.frame_ids), FRAME_ID_BYTES)
        return {self.frame_ids[start : start + FRAME_ID_BYTES] for start in starts}

    def __str__(self) -> str:
        parts = [
            f"{self.name} fold {self.fold}" if self.fold else self.name,
            f"{self.crops} crops and {self.frames} scenes" if self.crops else f"{self.frames} frames",
            "" if self.role in ("heads", "crops") else f"as {self.role}",
            "" if self.weight is None else f"weight {self.weight:g}",
            "" if self.labelled_by == "people" else f"labelled by {self.labelled_by}",
        ]
        return ", ".join(filter(None, parts)) + (self.scenes and f": {self.scenes}")


class Int8Shift(msgspec.Struct, frozen=True):
    """How far an int8 file was from fp32, on the real frames that export held out."""

    share: float
    """Of the people, or of the probability."""
    frames: int


class Card(msgspec.Struct, frozen=True, kw_only=True):
    version: int = CARD_VERSION
    name: str
    task: Task
    input: InputRule
    labels: tuple[str, ...] = LEVELS
    thresholds: Thresholds = DEFAULT_THRESHOLDS
    precision: Precision = "fp32"
    careful: bool = False
    """The file passed its check only without the engine's fastest, least exact convolutions."""
    int8_shift: Int8Shift | None = None
    """Cards before version 5 have none."""
    has_map: bool = True
    """False for a counter that gives one number, and so does not say where its people are."""
    settings: Settings = {}
    """The model's own choices, which `train --set` changes."""
    parameters: int = 0
    macs: int = 0
    """For one input of the rule's width and height."""
    weights_id: str = ""
    """Equal in all the files that were made from one set of weights."""
    trained: bool = True
    """False for random weights, which serve only for timing."""
    training_sets: tuple[TrainingSet, ...] = ()
    trained_on: tuple[str, ...] = ()
    """Cards 1 to 3 had a sentence for each set here. Opening one moves them to `training_sets`."""
    scores: tuple[Score, ...] = ()

    def __post_init__(self) -> None:
        if (self.task == "detection") != isinstance(self.input, Pyramid):
            raise ValueError("the detection task and the pyramid rule go together")
        # Here and not in `parse_card`, because benchmark results hold cards too.
        force = msgspec.structs.force_setattr
        force(self, "version", max(self.version, CARD_VERSION))
        if self.trained_on:
            force(self, "training_sets", tuple(map(TrainingSet.from_line, self.trained_on)))
            force(self, "trained_on", ())

    @property
    def ranges(self) -> str:
        medium, high = self.thresholds
        return f"low 0–{medium - 1}, medium {medium}–{high - 1}, high {high}+"

    def same_model(self, other: "Card") -> bool:
        of_a_file = {name: getattr(other, name) for name in ("precision", "careful", "int8_shift")}
        return msgspec.structs.replace(self, **of_a_file) == other


class _Versioned(msgspec.Struct):
    version: int


def parse_card(text: str | bytes | msgspec.Raw, path: Path) -> Card:
    try:
        version = msgspec.json.decode(text, type=_Versioned).version
        if version > CARD_VERSION:
            raise ModelError(path, f"has a version {version} card; upgrade edgecount to open it")
        return msgspec.json.decode(text, type=Card)
    except msgspec.DecodeError as error:
        raise ModelError(path, f"has an invalid card: {error}") from error


def level_index(count: float, thresholds: Thresholds) -> int:
    """The position in `LEVELS` of a count, rounded to whole people."""
    return bisect_right(thresholds, count + 0.5)
