"""The integrating multi-scale attention module of the MCNet paper (equations 6 to 10)."""

import torch
from torch import Tensor, nn

from edgecount.models.layers import conv

DILATIONS = 1, 2, 3


class IMA(nn.Module):
    """Returns a map of the shape it was given, so it fits between any two layers of any network."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gates = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation),
                nn.Conv2d(channels, channels, 1),
                nn.Softmax(dim=1),
            )
            for dilation in DILATIONS
        )
        self.merge = conv(channels * len(DILATIONS), channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        merged: Tensor = self.merge(torch.cat([features + gate(features) for gate in self.gates], dim=1))
        return merged
