"""The model card, which travels inside every checkpoint and exported file."""

from bisect import bisect_right
from pathlib import Path
from typing import Literal

import msgspec

from edgecount_runtime.errors import ModelError
from edgecount_runtime.inference.input_rules import InputRule
from edgecount_runtime.inference.pyramid import Pyramid

CARD_VERSION = 3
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
    settings: Settings = {}
    """The model's own choices, which `train --set` changes."""
    parameters: int = 0
    macs: int = 0
    """For one input of the rule's width and height."""
    weights_id: str = ""
    """Equal in all the files that were made from one set of weights."""
    trained: bool = True
    """False for random weights, which serve only for timing."""
    trained_on: tuple[str, ...] = ()
    scores: tuple[Score, ...] = ()

    def __post_init__(self) -> None:
        if (self.task == "detection") != isinstance(self.input, Pyramid):
            raise ValueError("the detection task and the pyramid rule go together")

    @property
    def ranges(self) -> str:
        medium, high = self.thresholds
        return f"low 0–{medium - 1}, medium {medium}–{high - 1}, high {high}+"

    def same_model(self, other: "Card") -> bool:
        return msgspec.structs.replace(self, precision=other.precision, careful=other.careful) == other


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
