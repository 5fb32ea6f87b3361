"""What a model says about one frame: one result type for each task."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines import OUTPUT, Outputs
from edgecount_runtime.inference.heads import FAINT_HEADS, HEADS, Heads
from edgecount_runtime.model.card import Card, Task, level_index


@dataclass(frozen=True)
class LevelResult:
    level: str
    scores: dict[str, float]
    """The probability of each level. They add up to 1."""

    has_level: ClassVar[bool] = True
    has_count: ClassVar[bool] = False

    @classmethod
    def from_outputs(cls, outputs: Outputs, card: Card) -> Self:
        scores = dict(zip(card.labels, outputs[OUTPUT].ravel().tolist(), strict=True))
        return cls(max(scores, key=scores.__getitem__), scores)

    @staticmethod
    def columns(card: Card, heads: bool = False) -> list[str]:
        """The names of `cells` in a table."""
        return ["level", *(f"score_{label}" for label in card.labels)]

    def cells(self, heads: bool = False) -> list[str | float]:
        return [self.level, *self.scores.values()]

    def fields(self, heads: bool = False) -> dict[str, Any]:
        """The task's part of a JSON Lines record."""
        return {"level": self.level, "scores": self.scores}


class Head(NamedTuple):
    """A head's centre and side, in the upright image's pixels, and a score from 0 to 1."""

    x: float
    y: float
    size: float
    score: float


@dataclass(frozen=True)
class DensityResult:
    count: float
    level: str
    density: NDArray[np.float32] = field(repr=False, compare=False)
    """People in each cell of a grid that evenly covers the frame. They add up to `count`."""
    head_rows: Heads | None = field(default=None, repr=False, compare=False)
    faint_rows: Heads | None = field(default=None, repr=False, compare=False)
    """Peaks that are too faint to count, for tracking."""

    has_level: ClassVar[bool] = True
    has_count: ClassVar[bool] = True

    @cached_property
    def heads(self) -> list[Head] | None:
        """The surest first; in a crowd, fewer than `count`. None from a counter that finds no heads."""
        if self.head_rows is None:
            return None
        rows = sorted(self.head_rows.tolist(), key=lambda row: -row[3])
        return [
            Head(round(x, 1), round(y, 1), round(size, 1), round(min(mass, 1.0), 3))
            for x, y, size, mass in rows
        ]

    @classmethod
    def from_outputs(cls, outputs: Outputs, card: Card) -> Self:
        count = float(outputs[OUTPUT].sum(dtype=np.float64))
        level = card.labels[level_index(count, card.thresholds)]
        density = outputs[OUTPUT].reshape(outputs[OUTPUT].shape[-2:])  # some rules pass on a batch of one
        return cls(count, level, density, outputs.get(HEADS), outputs.get(FAINT_HEADS))

    @staticmethod
    def columns(card: Card, heads: bool = False) -> list[str]:
        return ["count", "level", "heads"] if heads else ["count", "level"]

    def cells(self, heads: bool = False) -> list[str | float]:
        if not heads:
            return [self.count, self.level]
        listed = "; ".join("{:.0f} {:.0f} {:.0f} {:.2f}".format(*head) for head in self.heads or ())
        return [self.count, self.level, listed]

    def fields(self, heads: bool = False) -> dict[str, Any]:
        listed = {"heads": [head._asdict() for head in self.heads or ()]} if heads else {}
        return {"count": self.count, "level": self.level} | listed


class Box(NamedTuple):
    """Corners in the upright image's pixels, and the detector's raw score."""

    x1: float
    y1: float
    x2: float
    y2: float
    score: float


@dataclass(frozen=True)
class DetectionResult:
    boxes: list[Box]
    """The best first."""

    has_level: ClassVar[bool] = False
    has_count: ClassVar[bool] = True

    @property
    def count(self) -> int:
        return len(self.boxes)

    def as_array(self) -> NDArray[np.float32]:
        return np.array(self.boxes, np.float32).reshape(-1, len(Box._fields))

    @classmethod
    def from_outputs(cls, outputs: Outputs, card: Card) -> Self:
        return cls(
            [Box._make([*(round(at, 2) for at in row[:4]), row[4]]) for row in outputs[OUTPUT].tolist()]
        )

    @staticmethod
    def columns(card: Card, heads: bool = False) -> list[str]:
        return ["count", "boxes"]

    def cells(self, heads: bool = False) -> list[str | float]:
        return [
            self.count,
            "; ".join("{:.0f} {:.0f} {:.0f} {:.0f} {:.2f}".format(*box) for box in self.boxes),
        ]

    def fields(self, heads: bool = False) -> dict[str, Any]:
        return {"count": self.count, "boxes": [box._asdict() for box in self.boxes]}


Result = LevelResult | DensityResult | DetectionResult
RESULT_OF_TASK: dict[Task, type[Result]] = {
    "level": LevelResult,
    "density": DensityResult,
    "detection": DetectionResult,
}
