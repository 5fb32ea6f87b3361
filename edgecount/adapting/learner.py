"""What the counter learns from one camera: crops at the scales at which it will see that view."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import nn

from edgecount.adapting.pasting import cut_out_people, paste_crowd
from edgecount.adapting.recalling import Memory
from edgecount.data.samples import Sample
from edgecount.training.crops import SMALLEST_HEAD, Crop, Picture, label_maps
from edgecount.training.learner import Batch, Metrics, TrainingSetup
from edgecount.training.learners.counter import CounterLearner
from edgecount_runtime.inference.scales import COARSER
from edgecount_runtime.media.images import rescale
from edgecount_runtime.media.sources import spread

SIDE = 256
AROUND_HEADS = 0.65
"""The share of the crops that are placed on someone. The others teach the background."""
CUT_FROM = 64
"""Frames."""


class Mix(NamedTuple):
    """The shares of the crops that keep the counter able to count what this camera has not shown."""

    other_scales: float
    pasted: float
    recalled: float


class CameraLearner(CounterLearner):
    def __init__(self, network: nn.Module, setup: TrainingSetup, mix: Mix) -> None:
        super().__init__(network, setup)
        self._mix, self._memory = mix, Memory(self.network, self._rule.cell)
        numbers = spread(list(range(len(self.samples))), CUT_FROM)
        self._cut_outs = cut_out_people(list(map(self.pool.picture, numbers)))

    def example(self, number: int, rng: Generator, strength: float) -> Batch:
        if rng.random() < self._mix.recalled:
            return [*map(torch.as_tensor, self._memory.crop(SIDE, rng)), torch.tensor(number)]
        return super().example(number, rng, strength)

    def validate(self, samples: Sequence[Sample]) -> Metrics:
        """The frames that are kept out only show progress, and set nothing."""
        return self.score(samples)

    def optimizers(self, learning_rate: float) -> list[torch.optim.Optimizer]:
        """With no weight decay, which would fade whatever this camera does not exercise."""
        optimizers = super().optimizers(learning_rate)
        for group in (group for optimizer in optimizers for group in optimizer.param_groups):
            group["weight_decay"] = 0
        return optimizers

    def _crop(self, number: int, rng: Generator, strength: float) -> Crop:
        picture = self.pool.picture(number)
        height, width, _ = picture.frame.shape
        scale = self._rule.first_scale(height, width)
        centre = rng.uniform(0, (width, height))
        if len(picture.heads) and rng.random() < AROUND_HEADS:
            head = rng.choice(picture.heads)
            centre = head[:2]
            if head[2] * scale < 2 * SMALLEST_HEAD and rng.random() < 0.5:
                scale = max(scale, 1)  # as a closer look sees it
            while head[2] * scale > self._largest_head:
                scale /= COARSER
        is_other = rng.random() < self._mix.other_scales
        scale *= math.exp(rng.uniform(-1.3, 0.5) if is_other else rng.normal(0, 0.12))
        seen = _window(picture, centre, scale, rng)
        if self._cut_outs and rng.random() < self._mix.pasted:
            sizes = seen.heads[
                (seen.heads[:, 2] > SMALLEST_HEAD) & (seen.heads[:, 2] < self._largest_head), 2
            ]
            size = SMALLEST_HEAD * math.exp(rng.uniform(0, 1.6))
            if len(sizes) and rng.random() < 0.5:
                size = float(rng.choice(sizes))
            seen = paste_crowd(seen, self._cut_outs, size, rng)
        crop = Crop(seen.frame, label_maps(seen, self._rule.cell, self._largest_head))
        return crop.mirrored() if rng.random() < 0.5 else crop


def _window(picture: Picture, point: np.ndarray, scale: float, rng: Generator) -> Picture:
    """A square that holds the point. It is black where the picture is smaller."""
    frame = rescale(picture.frame, scale) if scale < 0.5 else picture.frame
    spare = np.multiply(picture.frame.shape[1::-1], scale) - SIDE
    corner = np.clip(
        point * scale - rng.uniform(0.05, 0.95, 2) * SIDE, np.minimum(spare, 0), np.maximum(spare, 0)
    )
    zoom = scale * np.divide(picture.frame.shape[1::-1], frame.shape[1::-1])
    # OpenCV counts from pixel centres.
    frame = cv2.warpAffine(frame, np.column_stack([np.diag(zoom), (zoom - 1) / 2 - corner]), (SIDE, SIDE))
    heads = picture.heads * np.array([scale, scale, scale, 1, scale], np.float32)
    heads[:, :2] -= corner
    unknown = (picture.unknown * scale - np.tile(corner, 2)).astype(np.float32)
    return Picture(frame, heads, unknown, picture.complete)
