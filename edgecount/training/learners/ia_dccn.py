"""IA-DCCN's training as its paper gives it: nine patches a frame, two losses, and hard sample mining."""

import logging

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader

from edgecount.models.ia_dccn import IaDccn
from edgecount.models.pretrained import load_backbone
from edgecount.training import augment
from edgecount.training.augment import View
from edgecount.training.learner import Batch, TrainingSetup
from edgecount.training.learners.density import DensityLearner
from edgecount.training.winograd import WideConvolutions
from edgecount_export.graph import network_input

BACKBONE = "vgg16.tv_in1k"
PATCH, PATCHES_PER_FRAME, CELL = 224, 9, 4
SIGMA = 15 / CELL
FOREGROUND = 0.25 / (2 * np.pi * SIGMA**2)
"""Cells above a quarter of a lone head's peak are people."""
SEGMENTATION_WEIGHT = 0.1
NEW_LAYER_RATE = 4
"""How much faster than the pretrained layers the new ones learn."""

log = logging.getLogger(__name__)


class IaDccnLearner(DensityLearner):
    """An example's number tells its frame, and seeds the patch's place in it."""

    network: IaDccn

    def __init__(self, network: nn.Module, setup: TrainingSetup) -> None:
        super().__init__(network, setup)
        self.epoch_size = PATCHES_PER_FRAME * len(self.samples)
        self.network.blocks[: self.network.settings.frozen_blocks].requires_grad_(False)

    def initialise(self) -> None:
        source = self.network.settings.backbone
        if source != "random":
            file = None if source == "imagenet" else source
            advice = f"; --set backbone=FILE takes a copy of {BACKBONE}"
            self.network.load_backbone(load_backbone(BACKBONE, file, advice))

    def plan(self, epoch: int, previous: list[int], rng: Generator) -> list[int]:
        settings = self.network.settings
        if epoch % settings.mine_every:
            return previous
        first = int(rng.integers(2**32)) * self.epoch_size
        patches = np.arange(first, first + self.epoch_size)
        if epoch and settings.ablation == "iab+hsm":
            patches = patches[hard_samples(self._errors(patches.tolist()))]
            log.info("%d of %d patches are hard", len(patches), self.epoch_size)
        return list(patches.tolist())

    def example(self, number: int, rng: Generator, strength: float) -> Batch:
        view = self._patch(number)
        if rng.random() < 0.5:
            view = augment.mirror(view)
        if rng.random() < 0.5 * strength:
            view = View(augment.add_noise(view.frame, rng), view.points)
        return _tensors(view)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        frames, wanted = batch
        with WideConvolutions():
            density, background = self.network.maps(network_input(frames))
        miss = (density.float() - wanted).flatten(1)
        loss = miss.norm(dim=1)
        if background is not None:
            segmentation = functional.binary_cross_entropy_with_logits(
                background.float(), (wanted < FOREGROUND).float(), reduction="none"
            )
            loss = loss + SEGMENTATION_WEIGHT * segmentation.flatten(1).mean(dim=1)
        return {"loss": loss, "patch_error": miss.sum(dim=1).abs()}

    def optimizers(self, learning_rate: float) -> list[torch.optim.Optimizer]:
        pretrained = list(self.network.blocks.parameters())
        new = [value for name, value in self.network.named_parameters() if not name.startswith("blocks.")]
        return [
            torch.optim.Adam(pretrained, learning_rate, fused=True),
            torch.optim.Adam(new, NEW_LAYER_RATE * learning_rate, fused=True),
        ]

    def _patch(self, number: int) -> View:
        view = self.view(self.samples[number % len(self.samples)])
        corner = augment.random_corner(view, PATCH, np.random.default_rng(number))
        return augment.crop(view, corner, PATCH, PATCH)

    def _errors(self, patches: list[int]) -> NDArray[np.float32]:
        def collate(numbers: list[int]) -> Batch:
            batch = torch.utils.data.default_collate([_tensors(self._patch(number)) for number in numbers])
            return [part.to(self.device) for part in batch]

        loader = DataLoader(patches, 16, collate_fn=collate)  # type: ignore[arg-type,var-annotated]
        return torch.cat([self(batch)["patch_error"] for batch in loader]).cpu().numpy()


def hard_samples(errors: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Those above the mode of the errors' histogram; all, if that leaves none."""
    heights, edges = np.histogram(errors, bins=100)
    hard: NDArray[np.bool_] = errors > edges[heights.argmax() :][:2].mean()
    return hard if hard.any() else ~hard


def _tensors(view: View) -> Batch:
    density = augment.cell_counts(view.points, PATCH // CELL, SIGMA)
    return [torch.as_tensor(view.frame), torch.as_tensor(density[None])]
