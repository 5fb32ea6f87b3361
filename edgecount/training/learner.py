"""What a kind of model brings to the trainer: its examples, its loss and its scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.utils.data import get_worker_info

from edgecount.data.samples import Sample
from edgecount.training.muon import Muon
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card

Batch = Sequence[Tensor]
Metrics = dict[str, float]

CACHE_BYTES = 5 * 2**30
"""Decoded training frames are kept up to this size: a decode costs as much as a small network's step."""


@dataclass(frozen=True)
class TrainingSetup:
    card: Card
    samples: Sequence[Sample]
    """The training frames."""
    from_scratch: bool
    """A whole training, as a recipe's is, and not a short one from trained weights."""
    weights: Mapping[str, float | None] = field(default_factory=dict)
    """Each set's share of the examples, by its name, where a recipe gives one."""
    epoch_size: int = 0


class Learner(nn.Module):
    """`forward` takes a batch, and returns `loss` and any other metrics for each example in it."""

    def __init__(self, network: nn.Module, setup: TrainingSetup) -> None:
        super().__init__()
        self.network, self.card, self.samples = network, setup.card, setup.samples
        self.epoch_size = len(setup.samples)
        self._cached_bytes = 0

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def has_room_for(self, values: Frame | Tensor) -> bool:
        """Whether to cache these, which then count as cached."""
        # A loader process would fill a cache of its own, and drop it after the epoch.
        has_room = self._cached_bytes < CACHE_BYTES and not get_worker_info()
        self._cached_bytes += has_room * values.nbytes
        return has_room

    def initialise(self) -> None:
        """Set the first weights of a run that starts from no checkpoint."""

    def plan(self, epoch: int, previous: list[int], rng: Generator) -> list[int]:
        """The numbers of an epoch's examples. The trainer shuffles them, and repeats a short list."""
        return list(range(self.epoch_size))

    def example(self, number: int, rng: Generator, strength: float) -> Batch:
        """An example changed at random. `strength` scales the changes, from 0 to 1."""
        raise NotImplementedError

    def score(self, samples: Sequence[Sample]) -> Metrics:
        """`loss` and the task's metrics, on frames as inference sees them."""
        raise NotImplementedError

    def validate(self, samples: Sequence[Sample]) -> Metrics:
        """Score an epoch, after setting whatever is fitted on validation frames."""
        return self.score(samples)

    def optimizers(self, learning_rate: float) -> list[torch.optim.Optimizer]:
        """Muon for the hidden kernels; Adam for the first and last ones, and for all else."""
        kernels: list[Tensor] = []
        rest: list[Tensor] = []
        for parameter in self.parameters():
            (kernels if parameter.ndim == 4 and min(parameter.shape[:2]) > 3 else rest).append(parameter)
        return [
            Muon(kernels, learning_rate, weight_decay=0.1),
            torch.optim.Adam(rest, learning_rate / 4, betas=(0.9, 0.99), fused=True),
        ]


def means(batches: list[dict[str, Tensor]]) -> dict[str, Tensor]:
    return {name: torch.cat([batch[name] for batch in batches]).float().mean() for name in batches[0]}
