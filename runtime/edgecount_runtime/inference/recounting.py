"""The `scales` rule for a camera's frames: its maps are kept, and renewed only where the frame changes.

A frame takes three steps. `plan` and `join` go in the frames' order, and `look`, which runs the network, on
any thread at any time. So several frames can be under way, and give just what they give one by one.
"""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

from edgecount_runtime.engines import Outputs, Session
from edgecount_runtime.inference.cells import Box, Cells, Margin, grown, regridded
from edgecount_runtime.inference.changes import Changed, Changes
from edgecount_runtime.inference.heads import HEADS
from edgecount_runtime.inference.needs import Learner, Learnt, Needs, Unrest
from edgecount_runtime.inference.patches import Renewal, look_at
from edgecount_runtime.inference.scales import CLOSER, Look, Scales
from edgecount_runtime.inference.zooming import pool
from edgecount_runtime.media.images import Frame

AHEAD = 8
"""The most frames that may be planned and not yet joined. A plan uses only what was learnt before them."""
MOST_CHANGED = 0.5
"""When a larger share of the cells changes, the light is another or the camera was moved."""
REACH, COARSE_REACH = Margin(2, 1, 1), Margin(1, 1, 1)
"""How far around a change is counted again."""
CONTEXT, COARSE_CONTEXT = Margin(3, 6, 3), Margin(2, 3, 2)
"""What the network is shown around that. It knows a head by the body under it."""


class Plan(NamedTuple):
    frame: Frame
    seconds: float
    is_full_pass: bool
    recount: tuple[Changed, Needs] | None = None


class Closer(NamedTuple):
    """The closer looks as one, on a grid that is `CLOSER` times as fine as the first look's."""

    look: Look
    known: Cells
    """The first look's cells that had one."""

    def of(self, cells: Box, _: Box) -> Look:
        return Look(self.look.density[_finer(cells)], self.look.log_size[_finer(cells)], self.look.scale)

    def onto(self, old: "Closer", cells: Cells) -> "Closer":
        look = Renewal(self.look, regridded(cells, self.look.density.shape)).onto(old.look)
        return Closer(look, np.where(cells, self.known, old.known))


class FullPass(NamedTuple):
    looks: list[Look]
    closer: Closer | None
    outputs: Outputs


class Recount(NamedTuple):
    renewals: list[Renewal]
    as_before: list[Cells]
    """For each look, where the frame is as it was in the last full pass. What that found is the surer."""
    closer: Closer | None
    cells: Cells
    """Those of the first look that were counted again."""


Seen = FullPass | Recount | None
"""None if nothing has changed."""


class Recounter:
    """For the frames of one camera, which may change their size."""

    def __init__(self, rule: Scales, full_pass_every: float) -> None:
        self._rule, self._full_pass_every = rule, full_pass_every
        self._size: tuple[int, ...] = ()
        self._learnt: deque[Learnt] = deque([Learnt.nothing((0, 0))] * AHEAD)
        self._learner = Learner(rule, (), (0, 0))

    def plan(self, frame: Frame, seconds: float) -> Plan:
        size, learnt = frame.shape[:2], self._learnt.popleft()
        grid = self._grid(size, self._rule.first_scale(*size))
        learnt = learnt if learnt.doubtful.shape == grid else Learnt.nothing(grid)
        changed = self._changes.take(frame, seconds, learnt.doubtful) if size == self._size else None
        if size != self._size or (changed and changed.since_counted.mean() > MOST_CHANGED):
            self._size, self._unrest = size, Unrest(grid)
        elif 0 <= seconds - self._passed < self._full_pass_every:
            cells = changed.since_counted if changed else np.zeros(grid, bool)
            needs = Needs(self._unrest.stirred(cells, seconds), learnt)
            return Plan(frame, seconds, is_full_pass=False, recount=changed and (changed, needs))
        self._changes: Changes = Changes(frame, seconds, grid)
        self._passed: float = seconds
        return Plan(frame, seconds, is_full_pass=True)

    def look(self, run: Session, plan: Plan) -> Seen:
        if plan.is_full_pass:
            return self._full_pass(run, plan.frame)
        return self._recount(run, plan.frame, *plan.recount) if plan.recount else None

    def join(self, plan: Plan, seen: Seen) -> Outputs:
        """What the rule gives for the frame. After a full pass, just what it gives for a single picture."""
        size = plan.frame.shape[:2]
        if isinstance(seen, FullPass):
            self._looks, self._closer, self._outputs = self._last_full_pass = seen
        elif seen:
            self._renew(seen, size)
        self._learnt.append(self._learn(plan, seen))
        return {name: array.copy() for name, array in self._outputs.items()}

    def _learn(self, plan: Plan, seen: Seen) -> Learnt:
        heads, size = self._outputs[HEADS], plan.frame.shape[:2]
        if size != self._learner.size:
            self._learner = Learner(self._rule, size, self._looks[0].density.shape)
        if seen and len(self._looks) > 1:
            self._learner.learn_small_heads(heads, self._looks, plan.seconds)
        if isinstance(seen, FullPass):
            self._learner.forget_doubts()
        else:
            self._learner.learn_doubts(heads, seen.cells if seen else None)
        return self._learner.learnt

    def _full_pass(self, run: Session, frame: Frame) -> FullPass:
        rule, size = self._rule, frame.shape[:2]
        looks = [rule.look(run, frame, scale) for scale in rule.whole_scales(size)]
        if not rule.looks_closer(size):
            return FullPass(looks, None, rule.combine(looks, size))
        wanted = rule.needing_closer_look(looks[0])
        density, log_size = np.zeros((2, *np.multiply(CLOSER, wanted.shape)), np.float32)

        def look_closer(cells: Box, pixels: Box) -> Look:
            look, box = rule.look(run, frame[pixels], rule.closer_scale(size)), _finer(cells)
            rows, columns = density[box].shape  # the part was stretched to whole steps
            density[box] = pool(look.density, columns, rows)
            log_size[box] = cv2.resize(look.log_size, (columns, rows))
            return look

        outputs = rule.combine(looks, size, (wanted, look_closer))
        return FullPass(looks, Closer(Look(density, log_size, rule.closer_scale(size)), wanted), outputs)

    def _recount(self, run: Session, frame: Frame, changed: Changed, needs: Needs) -> Recount:
        rule, size = self._rule, frame.shape[:2]
        first_scale, *coarser_scales = rule.whole_scales(size)
        cells, as_before = _around(changed, changed.since_counted.shape, REACH)
        coarse = [_around(changed, self._grid(size, scale), COARSE_REACH) for scale in coarser_scales]
        coarser = [
            look_at(run, frame, rule, scale, wanted, COARSE_CONTEXT)
            for scale, (wanted, _) in zip(coarser_scales, coarse, strict=True)
        ]
        wanted, closer = cells, None
        if coarser:
            wanted = cells & needs.first_look(rule, [one.look for one in coarser], size, REACH)
        first = look_at(run, frame, rule, first_scale, wanted | changed.rechecked, CONTEXT)
        if rule.looks_closer(size):
            wanted = cells & rule.needing_closer_look(first.look)
            finer = regridded(wanted, tuple(CLOSER * side for side in wanted.shape))
            closer = Closer(look_at(run, frame, rule, rule.closer_scale(size), finer, CONTEXT).look, wanted)
        first = Renewal(first.look, first.cells | cells)  # a change that needs no look holds nobody
        return Recount([first, *coarser], [as_before, *(same for _, same in coarse)], closer, cells)

    def _renew(self, seen: Recount, size: tuple[int, ...]) -> None:
        full, closer = self._last_full_pass, None
        layers = zip(full.looks, seen.as_before, seen.renewals, self._looks, strict=True)
        self._looks = [Renewal(look, same).onto(new.onto(old)) for look, same, new, old in layers]
        if full.closer and seen.closer and self._closer:
            self._closer = full.closer.onto(seen.closer.onto(self._closer, seen.cells), seen.as_before[0])
            closer = self._rule.needing_closer_look(self._looks[0]) & self._closer.known, self._closer.of
        self._outputs = self._rule.combine(self._looks, size, closer)

    def _grid(self, size: tuple[int, ...], scale: float) -> tuple[int, ...]:
        return tuple(side // self._rule.cell for side in self._rule.input_size(*np.multiply(size, scale)))


def _around(changed: Changed, grid: tuple[int, ...], reach: Margin) -> tuple[Cells, Cells]:
    """A look's cells that must be counted again, and those that are as in the last full pass."""
    since_counted, since_full_pass = (grown(regridded(cells, grid), reach) for cells in changed[:2])
    return since_counted & since_full_pass, ~since_full_pass


def _finer(cells: Box) -> Box:
    rows, columns = (slice(CLOSER * span.start, CLOSER * span.stop) for span in cells)
    return rows, columns
