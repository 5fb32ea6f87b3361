"""The networks that the MCNet paper compares with, each with one output per level."""

from typing import Any

import timm
from torch import nn
from torchvision import models

from edgecount_runtime.model.card import Card


def alexnet(card: Card) -> nn.Module:
    return _torchvision("alexnet", card)


def googlenet(card: Card) -> nn.Module:
    return _torchvision("googlenet", card, aux_logits=False, init_weights=False)


def resnet34(card: Card) -> nn.Module:
    return _torchvision("resnet34", card)


def squeezenet(card: Card) -> nn.Module:
    return _torchvision("squeezenet1_1", card)


def mobilenet(card: Card) -> nn.Module:
    return timm.create_model("mobilenetv1_100", num_classes=len(card.labels))


def _torchvision(name: str, card: Card, **settings: Any) -> nn.Module:
    network: nn.Module = models.get_model(name, num_classes=len(card.labels), **settings)
    return network
