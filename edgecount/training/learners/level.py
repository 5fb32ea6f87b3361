"""What the level task brings to the trainer: its examples and its loss."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import cv2
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader, default_collate

from edgecount.data.samples import Sample
from edgecount.training import augment, textures
from edgecount.training.augment import View
from edgecount.training.learner import Batch, Learner, Metrics, TrainingSetup, means
from edgecount.training.losses import poisson, total
from edgecount_export.graph import network_input
from edgecount_runtime.model.card import level_index

CELLS = 28
"""The side of the finest grid that head points supervise."""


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

    def score(self, samples: Sequence[Sample]) -> Metrics:
        loader = DataLoader(samples, 16, collate_fn=self._unchanged)  # type: ignore[arg-type,var-annotated]
        return {name: float(mean) for name, mean in means([self(batch) for batch in loader]).items()}

    def example(self, number: int, rng: Generator, strength: float) -> Batch:
        sample = self.samples[number]
        if rng.random() < 0.01:
            blank = textures.blank(self.card.input.width, self.card.input.height, rng)
            return self._tensors(View(augment.recolour(blank, rng, 1), augment.NO_POINTS), augment.NO_POINTS)
        view = self._random_view(sample, rng, strength)
        other = self.samples[int(rng.integers(len(self.samples)))]
        if rng.random() < 0.5 and not isinstance(sample.label, int) and not isinstance(other.label, int):
            view = augment.splice(self._random_view(other, rng, strength), view, rng)
        if rng.random() < 0.5:
            view = augment.mirror(view)
        return self._tensors(View(augment.recolour(view.frame, rng, strength), view.points), sample.label)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        images, levels, cells, has_points = network_input(batch[0]), *batch[1:]
        if not isinstance(self.network, RatesCells):
            logits = self.network(images).float()
            loss = functional.cross_entropy(logits, levels, reduction="none")
            return {"loss": loss, "accuracy": logits.argmax(dim=1) == levels}

        *early, last = self.network.features(images)
        density = self.network.density(last)
        logits = self.network.classify(density)
        wanted = _pooled(cells, like=density)
        miss = density - wanted
        from_points = poisson(density, wanted) + 0.3 * (total(miss).abs() + total(miss.abs()))
        # Validation scores only what is deployed.
        for head, features in zip(self.side_heads, early, strict=False) if self.training else ():
            side = functional.softplus(head(features).float() - 3.5)
            from_points += poisson(side, _pooled(cells, like=side))
        from_level = functional.cross_entropy(logits, levels, reduction="none", label_smoothing=0.01)
        return {
            "loss": torch.where(has_points, from_points, from_level),
            "accuracy": logits.argmax(dim=1) == levels,
        }

    def _unchanged(self, samples: list[Sample]) -> Batch:
        views = ((augment.view_of(sample, self.card.input), sample.label) for sample in samples)
        examples = [
            self._tensors(View(self.card.input.fit(frame), points), label) for (frame, points), label in views
        ]
        return [part.to(self.device) for part in default_collate(examples)]

    def _random_view(self, sample: Sample, rng: Generator, strength: float) -> View:
        # Without points there is no telling whom a crop would cut out.
        frame, points = augment.random_window(
            augment.view_of(sample, self.card.input), rng, strength, keep_all=isinstance(sample.label, int)
        )
        if rng.random() < 0.25:  # as soft as a large JPEG that is decoded small
            frame = cv2.GaussianBlur(frame, (3, 3), rng.uniform(0.4, 0.9))
        return View(self.card.input.fit(frame), points)

    def _tensors(self, view: View, label: object) -> Batch:
        level = label if isinstance(label, int) else level_index(len(view.points), self.card.thresholds)
        cells = augment.cell_counts(view.points, CELLS)[None]
        return [torch.as_tensor(part) for part in (view.frame, level, cells, not isinstance(label, int))]


def _pooled(cells: Tensor, like: Tensor) -> Tensor:
    return functional.avg_pool2d(cells, CELLS // like.shape[2], divisor_override=1)
