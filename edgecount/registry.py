"""Every model by name. An entry points to its code, so listing models never imports torch."""

import os
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edgecount_runtime.card import Card, FixedSize
from edgecount_runtime.errors import ModelError

if TYPE_CHECKING:
    from torch import nn

WEIGHTS = Path(__file__).parent / "weights"
DEFAULT_MODEL = "mcnet"


class Entry(NamedTuple):
    card: Card
    """The card before training."""
    summary: str
    network: str
    """`module:function` that builds the network from a card. It takes RGB in [0, 1]."""
    shipped: bool = True
    counts_people: bool = True
    """Its levels come from a count, so their thresholds can change after training."""

    def build(self, card: Card) -> "nn.Module":
        network: nn.Module = pkgutil.resolve_name(self.network)(card)
        return network

    @property
    def folder(self) -> Path:
        """Where the shipped checkpoint and its exported files are."""
        if not self.shipped:
            raise ModelError(
                self.card.name, "has no shipped weights; train it, export it, and name the files"
            )
        return WEIGHTS / self.card.name

    @property
    def checkpoint(self) -> Path:
        return self.folder / f"{self.card.name}.safetensors"


def _baseline(name: str, side: int, summary: str) -> Entry:
    card = Card(name=name, task="level", input=FixedSize(side, side))
    return Entry(
        card,
        f"crowd level: {summary}",
        f"edgecount.models.baselines:{name}",
        shipped=False,
        counts_people=False,
    )


_ENTRIES = (
    Entry(
        Card(name="mcnet", task="level", input=FixedSize(227, 227)),
        "crowd level: MCNet with IMA",
        "edgecount.models.mcnet:with_ima",
    ),
    Entry(
        Card(name="mcnet-plain", task="level", input=FixedSize(227, 227)),
        "crowd level: MCNet without IMA",
        "edgecount.models.mcnet:plain",
    ),
    _baseline("squeezenet", 227, "SqueezeNet 1.1"),
    _baseline("mobilenet", 224, "MobileNet v1"),
    _baseline("alexnet", 227, "AlexNet"),
    _baseline("googlenet", 224, "GoogLeNet"),
    _baseline("resnet34", 224, "ResNet-34"),
)
MODELS = {entry.card.name: entry for entry in _ENTRIES}
SHIPPED = [name for name, entry in MODELS.items() if entry.shipped]


def locate(model: str | os.PathLike[str]) -> Path:
    """The exported file or folder that a model's name or a path stands for."""
    if isinstance(model, str) and model in MODELS:
        return MODELS[model].folder
    if not os.fspath(model) or not Path(model).exists():
        raise ModelError(model, f"is neither a file, a folder nor a model's name ({', '.join(SHIPPED)})")
    return Path(model)
