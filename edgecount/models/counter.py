"""What every counting network has."""

import math
from typing import Annotated

import msgspec
import torch
from torch import Tensor, nn

FIRST_LOGIT = -4
"""About the share of cells that hold a head, for a steady start."""
FIRST_SIZE = 11
"""Pixels. Heads of this size get neither a closer look nor a coarser one, so unlearnt sizes do no harm."""


class Counter(nn.Module):
    gain: Tensor
    """Training on crops leaves a bias on whole frames. This factor, fitted on whole frames, removes it."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("gain", torch.ones(()))

    def forward(self, images: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        people, log_size = self.people_and_sizes(images)
        return people * self.gain if log_size is None else (people * self.gain, log_size)

    def people_and_sizes(self, images: Tensor) -> tuple[Tensor, Tensor | None]:
        """People in each cell and, if it finds heads, their log size. Each is (N, 1, rows, columns)."""
        raise NotImplementedError


class CropSettings(msgspec.Struct):
    """The settings of a counter that learns from random crops."""

    crop: Annotated[int, msgspec.Meta(ge=64, le=1024)]
    """The side of a training crop."""
    empty_crops: Annotated[int, msgspec.Meta(ge=1, le=64)] = 2
    """How many crops of 256 pixels an epoch takes from a frame with nobody in it, on average."""


def people_layer(inputs: int) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, 1, 1)
    nn.init.constant_(layer.bias, FIRST_LOGIT)  # type: ignore[arg-type]
    return layer


def size_layer(inputs: int) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, 1, 1)
    nn.init.zeros_(layer.weight)
    nn.init.constant_(layer.bias, math.log(FIRST_SIZE))  # type: ignore[arg-type]
    return layer
