"""Training the teacher. Its backbone is frozen and slow, so every epoch reuses the first one's crops."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from edgecount.data.samples import Sample
from edgecount.models.teacher import Teacher
from edgecount.training.learner import Batch, Metrics, TrainingSetup
from edgecount.training.learners.counter import CounterLearner
from edgecount_export.graph import network_input


class TeacherLearner(CounterLearner):
    """An example's number is its place in the one list of crops."""

    network: Teacher

    def __init__(self, network: nn.Module, setup: TrainingSetup) -> None:
        super().__init__(network, setup)
        self._frames = super().plan(0, [], np.random.default_rng(0))
        self._features: dict[int, Tensor] = {}

    def plan(self, epoch: int, previous: list[int], rng: Generator) -> list[int]:
        return list(range(self.epoch_size))

    def example(self, number: int, rng: Generator, strength: float) -> Batch:
        crop = super().example(self._frames[number], np.random.default_rng(number), strength)
        return [*crop, torch.tensor(number)]

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        frames, maps, frame_numbers, numbers = batch
        images = network_input(frames)
        features = torch.cat(list(map(self._encoded, numbers.tolist(), images)))
        return self.losses(*self.network.decode(images, features.to(images)), maps, frame_numbers)

    def validate(self, samples: Sequence[Sample]) -> Metrics:
        """It keeps a gain of 1: fitting one takes more whole frames than it has time for."""
        return self.score(samples)

    @torch.no_grad()
    def _encoded(self, number: int, image: Tensor) -> Tensor:
        if number in self._features:
            return self._features[number]
        features = self.network.encode(image[None]).half().cpu()
        if self.has_room_for(features):
            self._features[number] = features
        return features
