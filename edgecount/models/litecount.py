"""litecount: plain 3×3 convolutions at four strides, fused into a map of people at stride 8.

On ARM, MNN's Winograd runs a 3×3 of stride 1 in under half the instructions, for each
multiplication, of a strided or a 1×1 one. So the maps are pooled, and nothing is separable.
"""

from typing import Annotated

import msgspec
from torch import Tensor, nn
from torch.nn import functional

from edgecount.models.counter import Counter
from edgecount.models.layers import conv
from edgecount_runtime.model.card import Card

FIRST_LOGIT = -4
"""About the share of cells that hold a head, for a steady start."""


class Settings(msgspec.Struct):
    crop: Annotated[int, msgspec.Meta(ge=64, le=1024, multiple_of=64)]
    """The side of a training crop."""
    empty_crops: Annotated[int, msgspec.Meta(ge=1, le=64)] = 2
    """How many crops of 256 pixels an epoch takes from a frame with nobody in it, on average."""


class _Residual(nn.Sequential):
    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)  # type: ignore[no-any-return,no-untyped-call]


class Litecount(Counter):
    def __init__(self, card: Card) -> None:
        super().__init__()
        self.settings = msgspec.convert(card.settings, Settings)
        stem = nn.Conv2d(3, 24, 6, stride=4, padding=1, bias=False), nn.BatchNorm2d(24), nn.ReLU(inplace=True)
        self.fine = nn.Sequential(*stem, conv(24, 32, 3), nn.MaxPool2d(2), conv(32, 48, 3), conv(48, 48, 3))
        self.middle = nn.Sequential(
            nn.MaxPool2d(2), conv(48, 80, 3), _Residual(conv(80, 80, 3), conv(80, 80, 3))
        )
        self.coarse = nn.Sequential(
            nn.MaxPool2d(2), conv(80, 96, 3), _Residual(conv(96, 96, 3)), _project(96, 48), _double()
        )
        self.from_middle, self.from_fine = _project(80, 48), _project(48, 32)
        self.fuse = nn.Sequential(nn.ReLU(), conv(48, 32, 3), _double())
        self.head = nn.Sequential(nn.ReLU(), conv(32, 16, 3), last := nn.Conv2d(16, 1, 1))
        nn.init.constant_(last.bias, FIRST_LOGIT)  # type: ignore[arg-type]

    def people(self, images: Tensor) -> Tensor:
        fine = self.fine(images)
        middle = self.middle(fine)
        fused = self.fuse(self.from_middle(middle) + self.coarse(middle))
        return functional.softplus(self.head(self.from_fine(fine) + fused).float())


def _project(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))


def _double() -> nn.Module:
    return nn.Upsample(scale_factor=2)
