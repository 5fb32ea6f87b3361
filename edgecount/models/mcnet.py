"""MCNet, the crowd level classifier. docs/models.md says which parts are a reconstruction."""

import math
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgecount.models.ima import IMA
from edgecount.models.layers import conv
from edgecount_runtime.model.card import Card, Thresholds

# A count near n is taken to be off by about this times the root of n. It sets how sure the scores are.
COUNT_NOISE = 0.45


class Fire(nn.Module):
    """SqueezeNet's fire module, with its bypass where the widths match."""

    def __init__(self, inputs: int, squeezed: int, outputs: int) -> None:
        super().__init__()
        self.squeeze = conv(inputs, squeezed, 1)
        self.narrow = conv(squeezed, outputs // 2, 1)
        self.wide = conv(squeezed, outputs // 2, 3)
        self.bypass = inputs == outputs

    def forward(self, features: Tensor) -> Tensor:
        squeezed = self.squeeze(features)
        expanded = torch.cat([self.narrow(squeezed), self.wide(squeezed)], dim=1)
        return expanded + features if self.bypass else expanded


class OrderedLevels(nn.Module):
    """A fixed linear layer from a crowd's size to logits that cross at the thresholds."""

    slope: Tensor
    offset: Tensor

    def __init__(self, thresholds: Thresholds) -> None:
        super().__init__()
        edges = [threshold - 0.5 for threshold in thresholds]
        # A logistic curve of slope 1.7 / sigma follows the normal distribution of that sigma.
        slopes = [1.7 / (COUNT_NOISE * math.sqrt(edge)) for edge in edges]
        offsets = [-slope * edge for slope, edge in zip(slopes, edges, strict=True)]
        # Not in the state dict: the card's thresholds are the only ones.
        self.register_buffer("slope", torch.tensor([0.0, *accumulate(slopes)]), persistent=False)
        self.register_buffer("offset", torch.tensor([0.0, *accumulate(offsets)]), persistent=False)

    def forward(self, counts: Tensor) -> Tensor:
        return counts * self.slope + self.offset


class MCNet(nn.Module):
    """RGB in [0, 1] at 227×227 to level logits.

    The last convolution rates each of 7×7 cells in people, so that head points can supervise it.
    """

    stage_channels = (48, 64, 128)

    def __init__(self, thresholds: Thresholds, *, ima: bool) -> None:
        super().__init__()
        fine = nn.Sequential(
            conv(3, 16, 3, stride=2, pad=False),
            conv(16, 32, 3, stride=2, pad=False),
            conv(32, 32, 3),
            conv(32, 32, 3),
            conv(32, 48, 3, stride=2),
            conv(48, 48, 3),
        )
        middle = nn.Sequential(conv(48, 64, 3, stride=2), *(Fire(64, 24, 64) for _ in range(3)))
        coarse = nn.Sequential(nn.AvgPool2d(2), Fire(64, 16, 64), Fire(64, 16, 64), Fire(64, 16, 128))
        if ima:
            coarse.append(IMA(128))
        self.stages = nn.ModuleList([fine, middle, coarse])
        self.rate = nn.Conv2d(128, 1, 1)
        self.levels = OrderedLevels(thresholds)

    def features(self, images: Tensor) -> list[Tensor]:
        """Each stage's output: 28×28, 14×14 and 7×7."""
        return list(accumulate(self.stages, lambda features, stage: stage(features), initial=images))[1:]

    def density(self, features: Tensor) -> Tensor:
        # The shift starts an untrained network near a plausible crowd. bf16 is too coarse for a sum.
        return functional.softplus(self.rate(features).float() - 1.5)

    def classify(self, density: Tensor) -> Tensor:
        logits: Tensor = self.levels(density.sum(dim=(2, 3)))
        return logits

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(self.density(self.features(images)[-1]))


def with_ima(card: Card) -> MCNet:
    return MCNet(card.thresholds, ima=True)


def plain(card: Card) -> MCNet:
    return MCNet(card.thresholds, ima=False)
