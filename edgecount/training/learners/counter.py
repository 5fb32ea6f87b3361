"""Training litecount and the teacher: crops at many scales and from many cameras, under a Poisson loss."""

import math
from typing import cast

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from edgecount.models.counter import CropSettings
from edgecount.training import augment, conditions, textures
from edgecount.training.crops import Crop, HeadCropper
from edgecount.training.learner import Batch, TrainingSetup
from edgecount.training.learners.density import DensityLearner
from edgecount.training.losses import poisson, total
from edgecount.training.pool import Pool
from edgecount_export.graph import network_input
from edgecount_runtime.engines import OUTPUT
from edgecount_runtime.inference.scales import Scales
from edgecount_runtime.inference.tiling import Tiles, run_in_tiles
from edgecount_runtime.media.images import read_image

WINDOWS = 4, 8
"""The sides, in cells, of the windows whose counts must come out right, like the whole crop's."""
UNCHANGED_SHARE = 0.2
"""Share of crops left unaugmented. Without them the model counts people who are not visible."""
FALSE_PEOPLE = 0.05, 0.2, 20
"""The least, first and most that mining goes by. The most bounds the harm of a wrong label."""
SEARCH_EVERY, SEARCH_SIDE = 5, 512
"""Epochs between searches of all the empty frames, which the crops alone cover slowly; and at what size."""


class CounterLearner(DensityLearner):
    """An example's number is that of its first frame."""

    false_people: Tensor
    """For each frame, a running mean of the people that were seen in its crops."""

    def __init__(self, network: nn.Module, setup: TrainingSetup) -> None:
        super().__init__(network, setup)
        self.settings = cast(CropSettings, network.settings)
        self._rule = cast(Tiles, self.card.input)
        self._largest_head = self._rule.largest_head if isinstance(self._rule, Scales) else math.inf
        # Where only the teacher saw nobody, mining would pick out the people whom it missed.
        self._is_empty = np.array([not sample.count and sample.unknown is None for sample in self.samples])
        self.pool = Pool(setup, [_crops(one.count, self.settings) for one in self.samples], self.has_room_for)
        self.epoch_size = self.pool.epoch_size
        self.register_buffer("false_people", torch.full((len(self.samples),), FALSE_PEOPLE[1]))

    def plan(self, epoch: int, previous: list[int], rng: Generator) -> list[int]:
        """Hard negative mining: the empty frames share their crops by the people that were seen in them."""
        shares, empty = self.pool.shares.copy(), self._is_empty
        for number in np.flatnonzero(empty).tolist() if epoch % SEARCH_EVERY == 2 else ():
            self.false_people[number] = self._people_seen(number)
        if empty.any():
            shares[empty] *= self.false_people.cpu().numpy()[empty].clip(*FALSE_PEOPLE[::2]) ** 0.7
            shares[empty] *= self.pool.shares[empty].sum() / shares[empty].sum()
        return self.pool.draw(shares, rng)

    def example(self, number: int, rng: Generator, strength: float) -> Batch:
        frame, maps = self._crop(number, rng, strength)
        if rng.random() < UNCHANGED_SHARE:
            strength = 0
        if rng.random() < 0.005:
            frame, maps[0], maps[1] = textures.blank(len(frame), len(frame), rng), 0, 1
        elif not maps[0].any() and maps[1].all() and self._is_empty[number]:
            frame = textures.vary_empty(frame, rng, strength)
        if rng.random() < 0.1 * strength:
            frame = augment.bleach(frame, rng)
        frame = conditions.worsen(augment.recolour(frame, rng, strength), rng, strength)
        frame = augment.degrade(frame, rng, 0.7 * strength)
        return [torch.as_tensor(frame), torch.as_tensor(maps), torch.tensor(number)]

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        frames, maps, numbers = batch
        return self.losses(*self.network.people_and_sizes(network_input(frames)), maps, numbers)

    def losses(
        self, people: Tensor, log_size: Tensor | None, maps: Tensor, numbers: Tensor
    ) -> dict[str, Tensor]:
        wanted, known, least, most = maps.split(1, dim=1)
        people, wanted = people * known, wanted * known
        counted = total(people).detach()
        self.false_people[numbers] = self.false_people[numbers].lerp(counted, 0.25)
        miss = people - wanted
        misses = [total(functional.avg_pool2d(miss, side, divisor_override=1).abs()) for side in WINDOWS]
        misses.append(total(miss).abs())
        loss = poisson(people, wanted) + 0.4 * sum(misses)
        if log_size is not None:
            loss = loss + 1.5 * total(wanted * ((least - log_size).relu() + (log_size - most).relu()))
        # Else the densest crops would be all that is learnt. Weighing by the labels would bias the count.
        # A crowd that is seen where there is nobody keeps its weight, though.
        crowd = torch.where(total(wanted) > 0, counted, counted.clamp(max=10))
        return {"loss": loss * (crowd + 10) ** -0.6, "crop_error": misses[-1]}

    def _people_seen(self, number: int) -> float:
        frame = read_image(self.samples[number].path).frame
        scale = min(1, SEARCH_SIDE / max(frame.shape))
        return float(run_in_tiles(self._run, frame, self._rule, scale)[OUTPUT].sum())

    def _crop(self, number: int, rng: Generator, strength: float) -> Crop:
        cropper = HeadCropper(
            self.settings.crop, self._rule.cell, self._largest_head, rng, strength, self._rule
        )
        crop = cropper.crop(self.pool.picture(number), lambda: self.pool.beside(number, rng))
        return crop.mirrored() if rng.random() < 0.5 else crop


def _crops(count: int, settings: CropSettings) -> float:
    """How many crops of a frame an epoch takes: more where there is more to learn."""
    small_crops = min(max(math.sqrt(count) / 1.2, 2), 8) if count else settings.empty_crops
    return max(1, small_crops * (256 / settings.crop) ** 2)
