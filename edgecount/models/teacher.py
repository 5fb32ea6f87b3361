"""The teacher: a small decoder on a frozen DINOv2-small (Oquab et al., 2023), at stride 7."""

from typing import Any

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgecount.models.counter import Counter, CropSettings, people_layer, size_layer
from edgecount.models.layers import conv
from edgecount.models.pretrained import IMAGENET_MEAN, IMAGENET_STD, load_backbone
from edgecount_runtime.model.card import Card

BACKBONE = "vit_small_patch14_dinov2.lvd142m"
PATCH, CHANNELS = 14, 384
TAPS = 4, 8, 12
"""The blocks whose outputs the decoder reads."""


class Settings(CropSettings):
    def __post_init__(self) -> None:
        if self.crop % PATCH:
            raise ValueError(f"`crop` must be a multiple of {PATCH}")


class Teacher(Counter):
    """Its state dict, and so its checkpoint, leaves the backbone out."""

    computes_with_size = True

    def __init__(self, card: Card, backbone_file: str | None = None) -> None:
        super().__init__()
        self.settings = msgspec.convert(card.settings, Settings)
        advice = "" if backbone_file else "; `adapt` can take a copy of that file as --backbone"
        self.backbone: Any = load_backbone(BACKBONE, backbone_file, advice).requires_grad_(False)
        self.patches = nn.Sequential(
            nn.Dropout2d(0.1), conv(len(TAPS) * CHANNELS, 128, 1), conv(128, 96, 3), conv(96, 4 * 32, 1)
        )
        # A patch is as large as a distant head, so the pixels help to place one in it.
        self.pixels = nn.Sequential(nn.Conv2d(3, 16, 7, stride=7, bias=False), nn.BatchNorm2d(16), nn.ReLU())
        self.fuse = nn.Sequential(conv(32 + 16, 48, 3), conv(48, 32, 3))
        self.people, self.size = people_layer(32), size_layer(32)
        self.register_state_dict_post_hook(_drop_backbone)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_pre_hook(_keep_backbone)  # type: ignore[no-untyped-call]

    def people_and_sizes(self, images: Tensor) -> tuple[Tensor, Tensor]:
        return self.decode(images, self.encode(images))

    def encode(self, images: Tensor) -> Tensor:
        """The backbone's features, as a map with a cell for each patch."""
        vit = self.backbone
        mean, std = (images.new_tensor(values)[:, None, None] for values in (IMAGENET_MEAN, IMAGENET_STD))
        patches = vit.patch_embed.proj((images - mean) / std)
        batch, _, rows, columns = patches.shape
        # timm's own resizing of the positions is antialiased, which the engines lack.
        positions = vit.pos_embed[:, 1:].mT.reshape(1, CHANNELS, *vit.patch_embed.grid_size)
        patches = patches + functional.interpolate(positions, (rows, columns), mode="bilinear")
        first = (vit.cls_token + vit.pos_embed[:, :1]).expand(batch, -1, -1)
        tokens, taps = torch.cat([first, patches.flatten(2).mT], dim=1), []
        for number, block in enumerate(vit.blocks, 1):
            tokens = block(tokens)
            if number in TAPS:
                taps.append(vit.norm(tokens)[:, 1:])
        return torch.cat(taps, dim=2).mT.reshape(batch, -1, rows, columns)

    def decode(self, images: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        cells = functional.pixel_shuffle(self.patches(features), 2)
        fused = self.fuse(torch.cat([cells, self.pixels(images)], dim=1))
        return functional.softplus(self.people(fused).float()), self.size(fused).float()


def _drop_backbone(teacher: Teacher, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    for name in teacher.backbone.state_dict(prefix=f"{prefix}backbone."):
        del state[name]


def _keep_backbone(teacher: Teacher, state: dict[str, Tensor], prefix: str, *_: object) -> None:
    state.update(teacher.backbone.state_dict(prefix=f"{prefix}backbone."))
