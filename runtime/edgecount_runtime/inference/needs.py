"""Which of a view's changes need the first look. For the rest the coarser looks, at a ninth of the cost, do.

It is needed where a coarser look shows a trace of a head, where it has lately found heads that left no such
trace, and where something other than a person's body stirs in a part that is usually quiet.
"""

from typing import NamedTuple, Self

import cv2
import numpy as np

from edgecount_runtime.inference.cells import Cells, Margin, grown
from edgecount_runtime.inference.heads import Heads
from edgecount_runtime.inference.scales import COARSER, Look, Scales, cells_of, in_window
from edgecount_runtime.inference.tiling import Density

TRACE, WEAK_TRACE = 0.01, 0.02
"""People in a cell of a coarser look. A head with a weak trace may leave none in the next frame."""
TOO_LARGE = 1.5
"""Heads of so many times the network's largest are left to the coarser looks."""
NEAR_WEAK_TRACE, MEMORY_SECONDS = Margin(2, 2, 8), 30
"""Where, and for how long, more such heads are expected."""
BODY = Margin(1, 10, 3)
"""Where a body and its shadow move, in the sides of its head."""
UNREST_FRAMES, RESTLESS = 32, 0.25
"""A cell is restless if it changed in this share of about so many frames, as a screen or a walkway does."""
LEAST_STIR, STIR_SECONDS = 3, 0.13
"""Even a far person changes so many of 3×3 cells within so long."""
DOUBTFUL, AROUND_DOUBT = 0.8, Margin(2, 2, 2)
"""A counted head of less mass is doubtful."""


class Learnt(NamedTuple):
    small_heads: Cells
    """Near where the first look has found heads that the coarser ones barely show."""
    doubtful: Cells
    """Around doubtful heads that have stayed as they were, since the last full pass."""

    @classmethod
    def nothing(cls, grid: tuple[int, ...]) -> Self:
        return cls(np.zeros(grid, bool), np.zeros(grid, bool))


class Needs(NamedTuple):
    """What is known of a frame before any look."""

    stirred: Cells
    """They have changed, and seldom do."""
    learnt: Learnt

    def first_look(self, rule: Scales, coarser: list[Look], size: tuple[int, ...], reach: Margin) -> Cells:
        """The cells that need it, if they have changed."""
        grid = self.stirred.shape
        unexplained = self.stirred & ~_bodies(rule, coarser, size, grid)
        traced = _trace(rule, coarser[0], grid) > TRACE
        return traced | self.learnt.small_heads | self.learnt.doubtful | grown(unexplained, reach)


class Unrest:
    """How often each cell changes."""

    def __init__(self, grid: tuple[int, ...]) -> None:
        self._shares = np.zeros(grid, np.float32)
        self._stirred = np.full(grid, -np.inf)

    def stirred(self, changed: Cells, seconds: float) -> Cells:
        """Take the next frame's changes, and give those of the quiet cells."""
        cv2.accumulateWeighted(changed.view(np.uint8), self._shares, 1 / UNREST_FRAMES)
        stirred = changed & (self._shares < RESTLESS)
        self._stirred[stirred] = seconds
        lately = (self._stirred > seconds - STIR_SECONDS).astype(np.float32)
        return stirred & (in_window(lately, 3) >= LEAST_STIR)


class Learner:
    """For frames of one size. `learnt` is replaced, and never changed."""

    def __init__(self, rule: Scales, size: tuple[int, ...], grid: tuple[int, ...]) -> None:
        self._rule, self._small_seen = rule, np.full(grid, -np.inf)
        self.size, self.learnt = size, Learnt.nothing(grid)

    def learn_small_heads(self, heads: Heads, looks: list[Look], seconds: float) -> None:
        rule, grid = self._rule, self._small_seen.shape
        is_weak = _trace(rule, looks[1], grid)[cells_of(heads, grid, self.size)] < WEAK_TRACE
        is_small = heads[:, 2] * looks[0].scale < rule.largest_head
        self._small_seen[cells_of(heads[is_weak & is_small], grid, self.size)] = seconds
        lately = abs(seconds - self._small_seen) < MEMORY_SECONDS
        self.learnt = self.learnt._replace(small_heads=grown(lately, NEAR_WEAK_TRACE))

    def learn_doubts(self, heads: Heads, renewed: Cells | None) -> None:
        doubtful = np.zeros(self._small_seen.shape, bool)
        doubtful[cells_of(heads[heads[:, 3] < DOUBTFUL], doubtful.shape, self.size)] = True
        still = doubtful if renewed is None else doubtful & ~renewed
        self.learnt = self.learnt._replace(doubtful=self.learnt.doubtful | grown(still, AROUND_DOUBT))

    def forget_doubts(self) -> None:
        self.learnt = self.learnt._replace(doubtful=np.zeros_like(self.learnt.doubtful))


def _trace(rule: Scales, coarser: Look, grid: tuple[int, ...]) -> Density:
    is_for_first_look = coarser.log_size < np.log(TOO_LARGE * rule.largest_head / COARSER)
    return np.asarray(cv2.resize(coarser.density * is_for_first_look, grid[::-1]))


def _bodies(rule: Scales, coarser: list[Look], size: tuple[int, ...], grid: tuple[int, ...]) -> Cells:
    bodies = np.zeros(grid, np.uint8)
    for look in coarser:
        for x, y, side in (rule.heads(look, size)[:, :3] * (grid[0] / size[0])).tolist():
            top_left = round(x - BODY.beside * side), round(y - BODY.above * side)
            bottom_right = round(x + BODY.beside * side), round(y + BODY.below * side)
            cv2.rectangle(bodies, top_left, bottom_right, [1], cv2.FILLED)
    return bodies.view(bool)
