"""The `pyramid` input rule: a detector's window slides over every scale, in bounded memory."""

import math
from collections.abc import Iterator
from itertools import count
from typing import Annotated, ClassVar, Self

import cv2
import msgspec
import numpy as np

from edgecount_runtime.engines import OUTPUT, Outputs, Session
from edgecount_runtime.inference import boxes
from edgecount_runtime.inference.boxes import Boxes
from edgecount_runtime.inference.rule import MAX_SIDE, Rule, Side
from edgecount_runtime.media.images import Frame, whole_steps

MIN_OBJECT_SIZE = 12
OVERHANG = 0.25
"""How much of a window may lie outside the frame, on each side."""


class Pyramid(Rule, frozen=True, tag="pyramid"):
    """A window slides over the grey frame at every scale, in pieces of width × height."""

    step: Side
    """The distance between windows."""
    window: Side
    per_octave: Annotated[int, msgspec.Meta(ge=1, le=32)]
    """How many levels halve the scale."""
    min_size: Annotated[int, msgspec.Meta(ge=MIN_OBJECT_SIZE)]
    """The side, in the frame's pixels, of the smallest window."""
    threshold: float = 0
    """The least score of a detection."""

    channels: ClassVar[int] = 1

    def fit(self, frame: Frame) -> Frame:
        return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)[..., None]

    def feed(self, run: Session, fitted: Frame) -> Outputs:
        return {OUTPUT: detect(run, fitted, self)}

    def input_size(self, height: int, width: int) -> tuple[int, int]:
        return whole_steps(height, self.step), whole_steps(width, self.step)

    def describe(self) -> dict[str, str]:
        return {"finds": f"from {self.min_size} pixels, at a threshold of {self.threshold:g}"}

    def adjusted(self, threshold: float | None = None, min_size: int | None = None) -> Self:
        if threshold is not None and math.isnan(threshold):
            raise ValueError("threshold must be a number")
        if min_size is not None and not MIN_OBJECT_SIZE <= min_size <= MAX_SIDE:
            raise ValueError(f"min_size must be from {MIN_OBJECT_SIZE} to {MAX_SIDE}, not {min_size!r}")
        given = {"threshold": threshold, "min_size": min_size}
        return msgspec.structs.replace(self, **{name: v for name, v in given.items() if v is not None})


class Levels:
    """A grey frame at any scale. Only the parts that are asked for are made."""

    def __init__(self, frame: Frame) -> None:
        self._halvings = [frame]

    def cut(self, scale: float, left: float, top: float, width: int, height: int) -> Frame:
        """A part of the scaled frame, in that scale's pixels. Past the border, the edge is repeated."""
        octave = max(0, int(1e-4 - np.log2(scale)))
        while len(self._halvings) <= octave:
            self._halvings.append(cv2.resize(self._halvings[-1], None, fx=0.5, fy=0.5))
        source, zoom = self._halvings[octave], 1 / (scale * 2**octave)
        # OpenCV counts from pixel centres, in single precision: so it gets only the part that it needs.
        x, y = (left + 0.5) * zoom - 0.5, (top + 0.5) * zoom - 0.5
        row, column = (min(max(int(at), 0), side - 1) for at, side in zip((y, x), source.shape, strict=False))
        source = source[row : row + int(height * zoom) + 3, column : column + int(width * zoom) + 3]
        matrix = np.array([[zoom, 0, x - column], [0, zoom, y - row]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        part = cv2.warpAffine(source, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return part[..., None]

    def window(self, box: Boxes, side: int) -> Frame:
        """The pixels that a detector sees in a square box."""
        scale = side / float(box[2] - box[0])
        return self.cut(scale, box[0] * scale, box[1] * scale, side, side)


def detect(run: Session, frame: Frame, rule: Pyramid) -> Boxes:
    """One box for each object that reaches the rule's threshold, best first."""
    found = candidates(run, frame, rule)
    refined = [boxes.refine(found[row], found) for row in boxes.suppress(found, rule.threshold)]
    height, width, _ = frame.shape
    kept = np.array(refined, np.float32).reshape(-1, 5)
    kept[:, :4] = kept[:, :4].clip(0, (width, height, width, height))
    return kept


def candidates(run: Session, frame: Frame, rule: Pyramid) -> Boxes:
    """Every window, of every level, that the network's first stage passes."""
    levels, found = Levels(frame), [np.empty((0, 5), np.float32)]
    overhang = round(OVERHANG * rule.window)
    for scale in _scales(min(frame.shape[:2]), rule):
        rows, columns = (
            range(-overhang, int(side * scale) + overhang - rule.window + 1, rule.step)
            for side in frame.shape[:2]
        )
        found += _scan(run, levels, scale, rows, columns, rule)
    return np.concatenate(found)


def _scales(shorter_side: int, rule: Pyramid) -> Iterator[float]:
    for level in count():
        scale = rule.window / rule.min_size / 2 ** (level / rule.per_octave)
        if shorter_side < rule.window or shorter_side * scale < (1 - OVERHANG) * rule.window:
            return
        yield scale


def _scan(
    run: Session, levels: Levels, scale: float, rows: range, columns: range, rule: Pyramid
) -> Iterator[Boxes]:
    """The candidates among the windows whose corners are at these rows and columns of a level."""
    # One more window all round, so that a peak is told from a slope however the level is cut.
    left, top = columns[0] - rule.step, rows[0] - rule.step
    width, height = ((len(corners) + 1) * rule.step + rule.window for corners in (columns, rows))
    if len(rows) * len(columns) * rule.step**2 <= rule.width * rule.height:
        x, y, margin, score = run(levels.cut(scale, left, top, width, height))[OUTPUT].T
        # The network gives a fixed number of windows. If all of them pass, it may have left some out.
        if margin.min() < 0 or len(rows) * len(columns) == 1:
            x, y = x + left, y + top
            own = (margin >= 0) & (columns[0] <= x) & (x <= columns[-1]) & (rows[0] <= y) & (y <= rows[-1])
            corners = np.array([x, y, x + rule.window, y + rule.window]) / scale
            yield np.vstack([corners, score]).T[own]
            return
    longer = max(rows, columns, key=len)
    for half in longer[: len(longer) // 2], longer[len(longer) // 2 :]:
        yield from _scan(run, levels, scale, *((half, columns) if longer is rows else (rows, half)), rule)
