"""litecount's training: crops at many scales and from many cameras, under a Poisson loss."""

import math
from typing import cast

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from edgecount.models.litecount import Litecount, Settings
from edgecount.training import augment
from edgecount.training.augment import View
from edgecount.training.learner import Batch, TrainingSetup
from edgecount.training.learners.density import DensityLearner
from edgecount.training.losses import poisson, total
from edgecount_export.graph import network_input
from edgecount_runtime.inference.zooming import Zoom
from edgecount_runtime.media.images import Frame

SCALES = 0.4, 2.2
"""Times the scale at which a frame is first counted."""
CLOSEST_SPACING = 16
"""Pixels between people, on average, past which a frame is not shrunk: the labels would show nothing."""
WINDOWS = 4, 8
"""The sides, in cells, of the windows whose counts must come out right, like the whole crop's."""
UNCHANGED_SHARE = 0.2
"""Of crops. On spoilt ones alone, it learns to guess at people whom it cannot see."""


class LitecountLearner(DensityLearner):
    network: Litecount

    def __init__(self, network: nn.Module, setup: TrainingSetup) -> None:
        super().__init__(network, setup)
        self._crop = self.network.settings.crop
        self._rule = cast(Zoom, self.card.input)
        self._turns = [
            number
            for number, count in enumerate(self.crowds)
            for _ in range(_crops(count, self.network.settings))
        ]
        self.epoch_size = len(self._turns)

    def plan(self, epoch: int, previous: list[int], rng: Generator) -> list[int]:
        """The empty frames share their crops by the people seen in them: most are learnt at once."""
        turns = np.array(self._turns)
        is_empty = np.array(self.crowds)[turns] == 0
        if len(empty := np.unique(turns[is_empty])):
            seen, _ = self._counts([self.samples[number] for number in empty])
            shares = np.sqrt(seen + 0.02)
            turns[is_empty] = rng.choice(empty, is_empty.sum(), p=shares / shares.sum())
        return list(map(int, turns))

    def example(self, number: int, rng: Generator, strength: float) -> Batch:
        if rng.random() < UNCHANGED_SHARE:
            strength = 0
        if rng.random() < 0.015:
            view = View(augment.blank(self._crop, self._crop, rng), augment.NO_POINTS)
        else:
            view = _random_crop(self.view(self.samples[number]), self._crop, self._rule, rng, strength)
            if not self.crowds[number]:
                view = view._replace(frame=_vary_empty(view.frame, rng, strength))
        if rng.random() < 0.5:
            view = augment.mirror(view)
        frame = augment.bleach(view.frame, rng) if rng.random() < 0.2 * strength else view.frame
        frame = augment.degrade(augment.recolour(frame, rng, strength), rng, strength)
        return [
            torch.as_tensor(frame),
            torch.as_tensor(augment.cell_counts(view.points, self._crop // self._rule.cell)[None]),
        ]

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        frames, wanted = batch
        density = self.network.people(network_input(frames))
        miss = density - wanted
        misses = [total(functional.avg_pool2d(miss, side, divisor_override=1).abs()) for side in WINDOWS]
        misses.append(total(miss).abs())
        # Else the densest crops would be all that is learnt. Weighing by the labels would bias the count.
        weight = (total(density).detach() + 10) ** -0.6
        return {"loss": weight * (poisson(density, wanted) + 0.4 * sum(misses)), "crop_error": misses[-1]}


def _crops(count: int, settings: Settings) -> int:
    """How many crops of a frame an epoch takes: more where there is more to learn."""
    small_crops = min(max(math.sqrt(count) / 1.2, 2), 8) if count else settings.empty_crops
    return max(1, round(small_crops * (256 / settings.crop) ** 2))


def _vary_empty(frame: Frame, rng: Generator, strength: float) -> Frame:
    if rng.random() < 0.5 * strength:
        frame = augment.tumble(frame, rng)
    return augment.print_spots(frame, rng) if rng.random() < 0.2 * strength else frame


def _random_crop(view: View, crop: int, rule: Zoom, rng: Generator, strength: float) -> View:
    size = np.array(view.frame.shape[1::-1])
    first_scale = rule.first_scale(*size)
    head = rng.choice(view.points) * size if len(view.points) and rng.random() < 0.6 else None
    zoom = strength * (rng.uniform(*np.log(SCALES)) if rng.random() < 0.4 else rng.normal(0, 0.22))
    if head is not None and rng.random() < 0.6:
        neighbours = (np.abs(view.points * size - head).max(axis=1) * first_scale < 50).sum()
        if neighbours > rule.crowded:  # as the closer look will see it
            zoom = rng.normal(math.log(2), 0.15 * strength)
    spacing = math.sqrt(size.prod() / (len(view.points) + 1))
    smallest = min(1, max(CLOSEST_SPACING / spacing, 0.85 * crop / size.min()))
    side = round(crop / max(first_scale * math.exp(zoom), smallest))
    corner = augment.random_corner(view, side, rng)
    if head is not None:
        around_head = head - rng.uniform(0, side, 2)
        corner = np.where(size > side, np.clip(around_head, 0, np.abs(size - side)).astype(int), corner)
    return augment.crop(view, corner, side, crop)
