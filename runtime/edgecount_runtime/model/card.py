"""The model card, which travels inside every checkpoint and exported file."""

import math
from bisect import bisect_right
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from edgecount_runtime.errors import ModelError

CARD_VERSION = 3
LEVELS = ("low", "medium", "high")
DEFAULT_THRESHOLDS = (10, 20)
MIN_OBJECT_SIZE, MAX_SIDE = 12, 8192

Task = Literal["level", "density", "detection"]
Precision = Literal["fp32", "int8"]
PRECISIONS: tuple[Precision, ...] = ("fp32", "int8")
Thresholds = tuple[int, int]
"""The smallest counts that are `medium` and `high`."""

Settings = dict[str, str | int]
Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIDE)]


class FixedSize(msgspec.Struct, frozen=True, tag="fixed", tag_field="rule"):
    """Input rule: the whole frame is stretched to one size."""

    width: Side
    height: Side


class Tiles(msgspec.Struct, frozen=True, tag="tiles", tag_field="rule"):
    """Input rule: the frame keeps its scale. One with more pixels than width × height is fed in tiles."""

    width: Side
    height: Side
    step: Side
    """The network's largest stride. Sides are stretched to its nearest multiple."""
    cell: Side
    """The side, in pixels, of a cell of the output."""
    tile: Side
    """The longest side of a tile, with its margins."""
    margin: Side
    """How far a tile sees past the part that it counts."""

    def __post_init__(self) -> None:
        lengths = self.width, self.height, self.tile, self.margin
        if self.step % self.cell or any(length % self.step for length in lengths):
            raise ValueError("a tile and its margin must be whole steps, and a step whole cells")
        if self.tile <= 2 * self.margin:
            raise ValueError("a tile must be larger than its margins")


class Zoom(Tiles, frozen=True, tag="zoom"):
    """Input rule: a frame is scaled to about width × height. Crowded parts are counted again, larger."""

    crowded: Annotated[float, msgspec.Meta(gt=0)]
    """People in 100×100 of the pixels that were fed, above which a part is looked at more closely."""
    enlarge: Annotated[float, msgspec.Meta(ge=1, le=4)] = 1
    """The most that a small frame is enlarged for the first look."""

    def fitting_scale(self, height: int, width: int) -> float:
        """What gives a frame as many pixels as are fed whole."""
        return math.sqrt(self.width * self.height / (height * width))

    def first_scale(self, height: int, width: int) -> float:
        return min(self.enlarge, self.fitting_scale(height, width))


class Pyramid(msgspec.Struct, frozen=True, tag="pyramid", tag_field="rule"):
    """Input rule: a window slides over the grey frame at every scale, in pieces of width × height."""

    width: Side
    height: Side
    step: Side
    """The distance between windows."""
    window: Side
    per_octave: Annotated[int, msgspec.Meta(ge=1, le=32)]
    """How many levels halve the scale."""
    min_size: Annotated[int, msgspec.Meta(ge=MIN_OBJECT_SIZE)]
    """The side, in the frame's pixels, of the smallest window."""
    threshold: float = 0
    """The least score of a detection."""

    def adjusted(self, threshold: float | None = None, min_size: int | None = None) -> "Pyramid":
        if threshold is not None and math.isnan(threshold):
            raise ValueError("threshold must be a number")
        if min_size is not None and not MIN_OBJECT_SIZE <= min_size <= MAX_SIDE:
            raise ValueError(f"min_size must be from {MIN_OBJECT_SIZE} to {MAX_SIDE}, not {min_size!r}")
        given = {"threshold": threshold, "min_size": min_size}
        return msgspec.structs.replace(self, **{name: v for name, v in given.items() if v is not None})


InputRule = FixedSize | Tiles | Zoom | Pyramid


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
