"""Pictures in which a network sees a crowd, made from the network alone.

int8 clips whatever lies beyond the ranges seen in calibration, and a user's frames may be dark or
empty. No photograph of a crowd ships with edgecount, so generated frames are changed by gradient
descent until the network finds many people in them.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgecount_export.frames import Calibration
from edgecount_export.graph import network_input
from edgecount_export.tasks import CROWD_SIDE, crowd_counts
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import Card, Task

MIN_FRAMES, MAX_FRAMES, MAX_MACS = 4, 16, 5e11
"""A large network gets fewer pictures."""
STEPS, LEARNING_RATE = 40, 0.05
MAX_SHIFT, NOISE = 8, 0.02
"""Each step sees the pictures moved and noisy. Otherwise the people would vanish with int8's rounding."""


def _count_loss(density: Tensor, pixels: int) -> Tensor:
    wanted = torch.from_numpy(crowd_counts(len(density), pixels))
    return (density.sum(dim=(1, 2, 3)).asinh() - wanted.asinh()).square().mean()


def _level_loss(logits: Tensor, pixels: int) -> Tensor:
    """All levels but the lowest."""
    frames, levels = logits.shape
    return functional.cross_entropy(logits, 1 + torch.arange(frames) * (levels - 1) // frames)


_LOSSES: dict[Task, Callable[[Tensor, int], Tensor]] = {"density": _count_loss, "level": _level_loss}
"""From the network's main output and the pixels of one picture. Later pictures are more crowded."""


@torch.enable_grad()
def synthesise_crowds(network: nn.Module, card: Card) -> Calibration:
    """From sparse to dense, the same at every call. Every second picture is held out."""
    rule = card.input
    height, width = rule.input_size(CROWD_SIDE, CROWD_SIDE)
    macs = 2 * STEPS * card.macs * height * width / (rule.height * rule.width)
    count = int(np.clip(MAX_MACS / max(macs, 1), MIN_FRAMES, MAX_FRAMES))
    start = np.stack([generated_frame(seed, width, height) for seed in range(count)])
    pictures = torch.from_numpy(start).float().div(255).requires_grad_()
    optimiser = torch.optim.Adam([pictures], LEARNING_RATE, betas=(0.5, 0.9))
    random = torch.Generator().manual_seed(0)
    network.eval()
    for _ in range(STEPS):
        shift = torch.randint(-MAX_SHIFT, MAX_SHIFT + 1, (2,), generator=random).tolist()
        seen = pictures.roll(shift, (1, 2)) + NOISE * torch.randn(pictures.shape, generator=random)
        outputs = network(network_input(255 * seen))
        main = outputs if isinstance(outputs, Tensor) else outputs[0]
        (pictures.grad,) = torch.autograd.grad(_LOSSES[card.task](main, height * width), pictures)
        optimiser.step()
        pictures.data.clamp_(0, 1)
    frames = list((255 * pictures.detach()).round().byte().numpy())
    return Calibration(frames[1::2], frames[::2])
