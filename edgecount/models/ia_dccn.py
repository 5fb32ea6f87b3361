"""IA-DCCN (Sindagi and Patel, 2019): VGG-16, a reduction, inverse attention and a density module."""

from typing import Annotated, Literal

import msgspec
import torch
from torch import Tensor, nn

from edgecount.models.counter import Counter
from edgecount.models.pretrained import IMAGENET_MEAN, IMAGENET_STD
from edgecount_runtime.model.card import Card

CHANNELS = 64
_VGG_BLOCKS = (64, 2), (128, 2), (256, 3), (512, 3), (512, 3)


class Settings(msgspec.Struct, frozen=True):
    ablation: Literal["base", "s", "iab", "iab+hsm"]
    """The rows of the paper's Table 1."""
    mine_every: Annotated[int, msgspec.Meta(ge=1)]
    frozen_blocks: Annotated[int, msgspec.Meta(ge=0, le=5)]
    backbone: str


class IaDccn(Counter):
    def __init__(self, card: Card) -> None:
        super().__init__()
        self.settings = msgspec.convert(card.settings, Settings)
        self.blocks = nn.Sequential()
        inputs = 3
        for width, depth in _VGG_BLOCKS:
            block = nn.Sequential(nn.MaxPool2d(2)) if self.blocks else nn.Sequential()
            for _ in range(depth):
                block.extend(_conv(inputs, width, 3))
                inputs = width
            self.blocks.append(block)
        self.reduce = _conv(inputs, CHANNELS, 1).append(nn.Upsample(scale_factor=4, mode="bilinear"))
        self.background = (
            None
            if self.settings.ablation == "base"
            else nn.Sequential(*_conv(CHANNELS, 32, 1), *_conv(32, 32, 3), nn.Conv2d(32, 1, 3, padding=1))
        )
        self.density = nn.Sequential(
            *_conv(CHANNELS, CHANNELS, 3),
            *_conv(CHANNELS, CHANNELS, 3),
            nn.Conv2d(CHANNELS, 1, 3, padding=1),
            _Rectifier(),
        )
        for name, module in self.named_modules():
            if isinstance(module, nn.Conv2d):
                if name.startswith("density"):
                    nn.init.normal_(module.weight, std=0.01)
                else:
                    nn.init.kaiming_normal_(module.weight)
                nn.init.zeros_(module.bias)  # type: ignore[arg-type]

    def maps(self, images: Tensor) -> tuple[Tensor, Tensor | None]:
        """People in each cell of 4×4 pixels, and the logit that the cell is background."""
        features = self.reduce(self.blocks(images))
        if self.background is None:
            return self.density(features), None
        background = self.background(features)
        if self.settings.ablation != "s":
            features = features * torch.sigmoid(-background)  # F - F ⊙ A⁻¹, in one product
        return self.density(features), background

    def people_and_sizes(self, images: Tensor) -> tuple[Tensor, None]:
        return self.maps(images)[0], None

    @torch.no_grad()
    def load_backbone(self, vgg: nn.Module) -> None:
        """Take a classifier's convolutions, with its normalisation folded into the first."""
        ours, theirs = (
            [part for part in net.modules() if isinstance(part, nn.Conv2d)] for net in (self.blocks, vgg)
        )
        for conv, pretrained in zip(ours, theirs, strict=False):
            conv.load_state_dict(pretrained.state_dict())
        kernel, bias = ours[0].parameters()
        kernel.div_(torch.tensor(IMAGENET_STD)[:, None, None])
        bias.sub_(kernel.sum(dim=(2, 3)) @ torch.tensor(IMAGENET_MEAN))


class _Rectifier(nn.Module):
    """A ReLU that lets every gradient through. Most cells are empty, and a plain one dies within steps."""

    def forward(self, values: Tensor) -> Tensor:
        return values - values.detach().clamp(max=0) if self.training else values.relu()


def _conv(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2), nn.ReLU(inplace=True))
