"""litecount: plain 3×3 convolutions at four strides, fused into maps of people and head sizes at stride 8.

On ARM, MNN's Winograd runs a 3×3 of stride 1 in under half the instructions, for each
multiplication, of a strided or a 1×1 one. So the maps are pooled, and nothing is separable.
"""

from typing import Annotated, Self

import msgspec
from torch import Tensor, nn
from torch.nn import functional

from edgecount.models.counter import Counter, CropSettings, people_layer, size_layer
from edgecount.models.layers import conv
from edgecount_runtime.model.card import Card


class Settings(CropSettings):
    frozen_stem: Annotated[int, msgspec.Meta(ge=0, le=1)] = 0
    """1 keeps the two layers at stride 4 as they are, which makes a step of training much faster."""

    def __post_init__(self) -> None:
        if self.crop % 64:
            raise ValueError("`crop` must be a multiple of 64")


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
        self.head = nn.Sequential(nn.ReLU(), conv(32, 16, 3), people_layer(16))
        # Checkpoints from before litecount found heads have neither of these.
        self.context = _context(96, 160) if card.input.finds_heads else nn.Identity()
        self.size = nn.Sequential(nn.ReLU(), size_layer(32)) if card.input.finds_heads else None
        self.stem.requires_grad_(not self.settings.frozen_stem)

    @property
    def stem(self) -> nn.Module:
        return self.fine[:4]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.stem.train(mode and not self.settings.frozen_stem)
        return self

    def people_and_sizes(self, images: Tensor) -> tuple[Tensor, Tensor | None]:
        fine = self.fine(images)
        middle = self.middle(fine)
        coarse = self.coarse[3:](self.context(self.coarse[:3](middle)))
        features = self.from_fine(fine) + self.fuse(self.from_middle(middle) + coarse)
        people = functional.softplus(self.head(features).float())
        return people, self.size(features).float() if self.size else None


def _context(channels: int, hidden: int) -> nn.Module:
    """It starts by passing its input on unchanged, so it can be added to a trained network."""
    norm = nn.BatchNorm2d(channels)
    nn.init.zeros_(norm.weight)
    return _Residual(conv(channels, hidden, 3), nn.Conv2d(hidden, channels, 3, padding=1, bias=False), norm)


def _project(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs))


def _double() -> nn.Module:
    return nn.Upsample(scale_factor=2)
