"""What the level task brings to the trainer: its examples and its loss."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Protocol, runtime_checkable

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, default_collate

from edgecount.data.samples import Sample
from edgecount.training import augment, textures
from edgecount.training.crops import Crop, ViewCropper
from edgecount.training.learner import Batch, Learner, Metrics, TrainingSetup, means
from edgecount.training.losses import poisson, total
from edgecount.training.pool import Pool
from edgecount_export.graph import network_input
from edgecount_runtime.model.card import level_index

CELLS, CELL = 28, 8
"""The side of the finest grid that head points supervise, and of its cells in a crop's pixels."""


@runtime_checkable
class RatesCells(Protocol):
    """A classifier that gets to its logits through a map of people, which head points can supervise."""

    stage_channels: tuple[int, ...]

    def features(self, images: Tensor) -> list[Tensor]: ...
    def density(self, features: Tensor) -> Tensor: ...
    def classify(self, density: Tensor) -> Tensor: ...


class LevelLearner(Learner):
    def __init__(self, network: nn.Module, setup: TrainingSetup) -> None:
        super().__init__(network, setup)
        # Training-only heads that make the early stages find people too. On trained stages, new
        # heads would undo more than they teach.
        early = network.stage_channels[:-1] if setup.from_scratch and isinstance(network, RatesCells) else ()
        self.side_heads = nn.ModuleList(nn.Conv2d(channels, 1, 1) for channels in early)
        self._pool = Pool(setup, [1] * len(self.samples), self.has_room_for)
        self.epoch_size = self._pool.epoch_size

    def score(self, samples: Sequence[Sample]) -> Metrics:
        loader = DataLoader(samples, 16, collate_fn=self._unchanged)  # type: ignore[arg-type,var-annotated]
        return {name: float(mean) for name, mean in means([self(batch) for batch in loader]).items()}

    def plan(self, epoch: int, previous: list[int], rng: Generator) -> list[int]:
        return self._pool.draw(self._pool.shares, rng)

    def example(self, number: int, rng: Generator, strength: float) -> Batch:
        sample = self.samples[number]
        frame, maps = self._crop(number, rng, strength) if sample.has_points else self._whole(sample)
        if not sample.has_points:  # there is no telling whom a crop would cut out
            frame = augment.zoom_out(frame, rng, strength)
        elif rng.random() < 0.01:
            frame, maps[0], maps[1] = textures.blank(len(frame), len(frame), rng), 0, 1
        crop = Crop(self.card.input.fit(frame), maps)
        frame, maps = crop.mirrored() if rng.random() < 0.5 else crop
        frame = augment.degrade(augment.recolour(frame, rng, strength), rng, 0.5 * strength)
        return self._tensors(Crop(frame, maps), sample)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        images, levels, maps, has_points = network_input(batch[0]), *batch[1:]
        if not isinstance(self.network, RatesCells):
            logits = self.network(images).float()
            loss = functional.cross_entropy(logits, levels, reduction="none")
            return {"loss": loss, "accuracy": logits.argmax(dim=1) == levels}

        *early, last = self.network.features(images)
        density = self.network.density(last)
        logits = self.network.classify(density)
        seen, wanted = _where_known(density, maps)
        miss = seen - wanted
        from_points = poisson(seen, wanted) + 0.3 * (total(miss).abs() + total(miss.abs()))
        # Validation scores only what is deployed.
        for head, features in zip(self.side_heads, early, strict=False) if self.training else ():
            from_points += poisson(*_where_known(functional.softplus(head(features).float() - 3.5), maps))
        # Past the highest level a count matters little, and its error would drown the others.
        from_points = from_points * (total(seen).detach() / self.card.thresholds[1]).clamp(min=1) ** -0.8
        from_level = functional.cross_entropy(logits, levels, reduction="none", label_smoothing=0.01)
        return {
            "loss": torch.where(has_points, from_points, from_level),
            "accuracy": logits.argmax(dim=1) == levels,
        }

    def _unchanged(self, samples: list[Sample]) -> Batch:
        crops = map(self._whole, samples)
        examples = [
            self._tensors(Crop(self.card.input.fit(frame), maps), sample)
            for (frame, maps), sample in zip(crops, samples, strict=True)
        ]
        return [part.to(self.device) for part in default_collate(examples)]

    def _whole(self, sample: Sample) -> Crop:
        frame, points = augment.view_of(sample, self.card.input)
        people = augment.cell_counts(points, CELLS)
        return Crop(frame, np.stack([people, np.ones_like(people)]))

    def _crop(self, number: int, rng: Generator, strength: float) -> Crop:
        cropper = ViewCropper(CELLS * CELL, CELL, math.inf, rng, strength, 2 * self.card.thresholds[1])
        another = partial(self._pool.beside, number, rng)
        crop = cropper.crop(self._pool.picture(number), another)
        # Where sizes are labelled, people may be so near that a splice would cut them in two.
        if self.samples[number].sizes is None and rng.random() < 0.4:
            crop = cropper.crop(another(), another).above(crop, int(rng.uniform(0.13, 0.66) * CELLS))
        # Nearest keeps the frame as sharp as inference will see it.
        size = self.card.input.width, self.card.input.height
        return Crop(cv2.resize(crop.frame, size, interpolation=cv2.INTER_NEAREST_EXACT), crop.maps[:2])

    def _tensors(self, crop: Crop, sample: Sample) -> Batch:
        thresholds = self.card.thresholds
        level = level_index(crop.maps[0].sum(), thresholds) if sample.has_points else sample.label
        return [torch.as_tensor(part) for part in (crop.frame, level, crop.maps, sample.has_points)]


def _where_known(density: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
    """The density and the labelled people on its grid, both 0 where the labels say little."""
    side = CELLS // density.shape[2]
    people, known = functional.avg_pool2d(maps, side, divisor_override=1).split(1, dim=1)
    is_known = known > 0.8 * side**2
    return density * is_known, people * is_known
