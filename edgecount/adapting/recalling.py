"""Crowds of other places, recalled from the counter's own weights, since no data set ships with it.

Noise is changed by gradient descent until the counter finds heads in it, and its layers see the
statistics that their batch norms kept from training (DeepInversion: Yin et al., 2020). While it
adapts, it has to keep its old answers for these pictures.
"""

import copy
import math
from functools import partial

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from edgecount.models.counter import Counter
from edgecount.training.crops import SMALLEST_HEAD, Crop, Picture, label_maps
from edgecount.training.losses import poisson
from edgecount_export.graph import network_input
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.synthetic import generated_frame

SIDE, PICTURES = 128, 32
STEPS, LEARNING_RATE = 50, 0.06
MAX_SHIFT = 4
HEADS_WEIGHT = 0.05


class Memory:
    """Of the network as it is now. It stays on the CPU, where the examples are made."""

    def __init__(self, network: Counter, cell: int) -> None:
        self._network = copy.deepcopy(network).cpu().eval().requires_grad_(False)
        self._pictures = self._recall(cell)

    @torch.no_grad()
    def crop(self, side: int, rng: Generator) -> Crop:
        """A mosaic of the pictures, with the network's old maps for it."""
        across = side // SIDE + 1
        chosen = self._pictures[rng.integers(PICTURES, size=(across, across))]
        mosaic = np.vstack([np.hstack(row) for row in chosen])
        window = round(side * rng.uniform(0.85, 1.15))
        top, left = rng.integers(len(mosaic) - window, size=2)
        frame = cv2.resize(mosaic[top : top + window, left : left + window], (side, side))
        people, log_size = self._network.people_and_sizes(network_input(torch.tensor(frame[None])))
        assert log_size is not None
        return Crop(frame, torch.cat([people, torch.ones_like(people), log_size, log_size], dim=1)[0].numpy())

    @torch.enable_grad()
    def _recall(self, cell: int) -> Frame:
        rng, misfits = np.random.default_rng(0), list[Tensor]()
        wanted = torch.tensor(np.stack([_crowd(cell, rng) for _ in range(PICTURES)]))
        start = np.stack([generated_frame(seed, SIDE, SIDE) for seed in range(PICTURES)])
        pictures = torch.tensor(start / 255, dtype=torch.float32, requires_grad=True)
        optimiser = torch.optim.Adam([pictures], LEARNING_RATE, betas=(0.5, 0.9))
        norms = [module for module in self._network.modules() if isinstance(module, nn.BatchNorm2d)]
        hooks = [norm.register_forward_pre_hook(partial(_note_misfit, misfits)) for norm in norms]
        for step in range(STEPS):
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / STEPS)
            # Else the heads would show at only one position on the network's grid.
            shift = rng.integers(-MAX_SHIFT, MAX_SHIFT, 2, endpoint=True).tolist()
            people, _ = self._network.people_and_sizes(network_input(255 * pictures.roll(shift, (1, 2))))
            loss = torch.stack(misfits).sum() + HEADS_WEIGHT * poisson(people, wanted).mean()
            misfits.clear()
            (pictures.grad,) = torch.autograd.grad(loss, pictures)
            optimiser.step()
            pictures.data.clamp_(0, 1)
        for hook in hooks:
            hook.remove()
        return (255 * pictures.detach()).round().byte().numpy()


def _note_misfit(misfits: list[Tensor], norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
    assert norm.running_mean is not None
    assert norm.running_var is not None
    values = inputs[0].permute(0, 2, 3, 1).flatten(0, 2)
    mean, spread = values.mean(dim=0), (norm.running_var + norm.eps).sqrt()
    deviation = ((values - mean).square().mean(dim=0) + norm.eps).sqrt()
    misfits.append(
        (torch.cat([mean - norm.running_mean, deviation - spread]) / spread.repeat(2)).square().mean()
    )


def _crowd(cell: int, rng: Generator) -> np.ndarray:
    """A map of people, with heads of one size."""
    size = SMALLEST_HEAD * math.exp(rng.uniform(0, 1.6))
    count = math.ceil((SIDE / size / rng.uniform(2, 5)) ** 2)
    heads = np.column_stack([rng.uniform(0, SIDE, (count, 2)), np.tile([size, 1, size], (count, 1))])
    picture = Picture(
        np.empty((SIDE, SIDE, 3), np.uint8), heads.astype(np.float32), np.empty((0, 4), np.float32), True
    )
    return label_maps(picture, cell, math.inf)[:1]
