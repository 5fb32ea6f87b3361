"""What the two models see in a frame. The student is the counter that is being adapted."""

import math
from functools import partial
from pathlib import Path
from typing import cast

import cv2
import msgspec
import numpy as np
import torch
from numpy.typing import NDArray

from edgecount import checkpoint
from edgecount.checkpoint import Model
from edgecount.models.teacher import PATCH, Teacher
from edgecount.registry import MODELS
from edgecount.training.labelling import FAINT, SURE
from edgecount.training.trainer import has_bf16
from edgecount_export.graph import network_input
from edgecount_runtime.engines import OUTPUT, Outputs
from edgecount_runtime.inference.heads import SIZE, Heads, find_heads
from edgecount_runtime.inference.scales import cells_of
from edgecount_runtime.inference.tiling import Tiles, run_in_tiles
from edgecount_runtime.inference.zooming import boxes_around
from edgecount_runtime.media.images import Frame
from edgecount_runtime.results import DensityResult

FIRST_PIXELS = 640 * 480
"""Of the teacher's first look, unless the heads call for another scale."""
SMALLEST_HEAD, CLEAR_HEAD, LARGEST_HEAD = 8, 14, 100
"""Pixels. The teacher sees a trace of the first, and finds those from the second to the third well."""
CLOSER = 2
SAME_HEAD = 0.7
"""Two finds are one head within this share of its size."""


@torch.no_grad()
def _run(model: Model, pixels: Frame) -> Outputs:
    device = next(model.network.parameters()).device
    maps = model.network(network_input(torch.tensor(pixels[None], device=device)))
    return {name: values.cpu().numpy() for name, values in zip(model.card.input.outputs, maps, strict=True)}


def count(student: Model, frame: Frame) -> DensityResult:
    """As its exported files would."""
    return DensityResult.from_outputs(student.card.input.feed(partial(_run, student), frame), student.card)


def student_heads(student: Model, frame: Frame) -> Heads:
    result = count(student, frame)
    return np.vstack([cast(Heads, result.head_rows), cast(Heads, result.faint_rows)])


def load_teacher(backbone: Path | None) -> Model:
    path = MODELS["teacher"].checkpoint
    state, card = checkpoint.read_weights(path)
    assert card
    network = Teacher(card, str(backbone) if backbone else None)
    checkpoint.load_state(network, state, path, card.name)
    # Attention's cost grows with the square of a tile's area.
    rule = msgspec.structs.replace(cast(Tiles, card.input), width=560, height=560, tile=560, margin=28)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return Model(network.eval().to(device), msgspec.structs.replace(card, input=rule))


def first_scale(frame: Frame, view_heads: Heads) -> float:
    """The teacher's scale for a view, from the student's heads in all its frames."""
    scale = math.sqrt(FIRST_PIXELS / (frame.shape[0] * frame.shape[1]))
    if len(sizes := view_heads[view_heads[:, 3] >= SURE, 2]):
        small, usual = np.quantile(sizes, [0.25, 0.5])
        scale = min(np.clip(SMALLEST_HEAD / small, scale, 2 * scale), LARGEST_HEAD / usual)
    return min(float(scale), 2)


def teacher_heads(teacher: Model, frame: Frame, scale: float, proposed: Heads) -> tuple[Heads, int]:
    """Its heads, and how many pixels it was fed.

    After a look at the whole frame, it looks closer at small heads, and at those of the student's
    `proposed` ones that it has not found: those are to be unlearnt only if they are not there.
    """
    rule, fed = cast(Tiles, teacher.card.input), []
    device, is_fast = next(teacher.network.parameters()).device, has_bf16()

    def run(pixels: Frame) -> Outputs:
        fed.append(pixels.shape[0] * pixels.shape[1])
        with torch.autocast(device.type, torch.bfloat16, enabled=is_fast):
            return _run(teacher, pixels)

    def look(part: Frame, at: float) -> Heads:
        maps = run_in_tiles(run, part, rule, at)
        heads = find_heads(maps[OUTPUT], maps[SIZE], rule.cell)
        down, across = np.divide(part.shape[:2], maps[OUTPUT].shape) / rule.cell
        heads[:, :3] *= across, down, math.sqrt(across * down)
        return heads[heads[:, 3] > FAINT]

    heads = look(frame, scale)
    disputed = proposed[(proposed[:, 3] > 0.3) & (mass_near(proposed, heads) < SURE)]
    spots = np.vstack(
        [heads[heads[:, 2] * scale < CLEAR_HEAD], disputed[disputed[:, 2] * scale < CLOSER * CLEAR_HEAD]]
    )
    cell = PATCH / (CLOSER * scale)
    wanted = np.zeros(np.ceil(np.divide(frame.shape[:2], cell)).astype(int), np.uint8)
    cells_at = partial(cells_of, grid=wanted.shape, size=tuple(cell * np.array(wanted.shape)))
    wanted[cells_at(spots)] = 1
    wanted = np.asarray(cv2.dilate(wanted, np.ones((3, 3), np.uint8)))
    unseen = wanted.astype(bool)
    for left, top, width, height in boxes_around(unseen, rule) if len(spots) else ():
        cells = np.s_[top : top + height, left : left + width]
        inside = np.zeros_like(unseen)
        inside[cells], unseen[cells] = unseen[cells], False  # boxes can overlap
        # With more below, where the bodies are.
        x1, y1, x2, y2 = (cell * np.array([left, top, left + width, top + height + 2])).astype(int)
        closer = look(frame[y1:y2, x1:x2], CLOSER * scale)
        closer[:, :2] += x1, y1
        closer = closer[inside[cells_at(closer)]]
        # What only the first look found is less sure for that.
        heads[inside[cells_at(heads)], 3] /= 2
        heads = np.vstack([heads[mass_near(heads, closer) == 0], closer])
    return heads, sum(fed)


def are_same(heads: Heads, others: Heads) -> NDArray[np.bool_]:
    """For each of these and each of the others: whether they mark one head."""
    apart = np.hypot(heads[:, None, 0] - others[:, 0], heads[:, None, 1] - others[:, 1])
    return np.asarray(apart < SAME_HEAD * np.maximum(heads[:, None, 2], others[:, 2]))


def mass_near(heads: Heads, others: Heads) -> NDArray[np.float32]:
    """For each head, the mass of the surest of the others that marks it too, or 0."""
    return np.asarray((are_same(heads, others) * others[:, 3]).max(axis=1, initial=0))
