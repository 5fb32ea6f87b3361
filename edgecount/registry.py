"""Every model by name. An entry points to its code, so listing models never imports torch."""

import os
import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from edgecount_runtime.errors import EdgecountError, ModelError
from edgecount_runtime.inference.fixed_size import FixedSize
from edgecount_runtime.inference.pyramid import Pyramid
from edgecount_runtime.inference.scales import Scales
from edgecount_runtime.inference.tiling import Tiles
from edgecount_runtime.model.card import Card

if TYPE_CHECKING:
    from torch import nn

WEIGHTS = Path(__file__).parent / "weights"
CHECKOUT = Path(__file__).parents[1]
DEFAULT_MODEL = "litecount"


class Defaults(NamedTuple):
    """How a model trains, unless options say otherwise."""

    learning_rate: float
    epochs: int = 30
    batch_size: int = 16
    augment: float = 1.0
    frozen_share: float = 0.3


class Training(NamedTuple):
    learner: str = "edgecount.training.learners.level:LevelLearner"
    fresh: Defaults = Defaults(0.015)
    adapting: Defaults = Defaults(0.004)
    """With `--init`."""
    run: str = "edgecount.training.run:train"
    """`module:function` that trains it. This one descends gradients, with `learner`."""
    unused: tuple[str, ...] = ()
    """The options of `train` that mean nothing to `run`."""


class Entry(NamedTuple):
    card: Card
    """The card before training."""
    summary: str
    network: str
    """`module:function` that builds the network from a card. It takes `network_input`."""
    training: Training = Training()
    weights: Literal["wheel", "checkpoint", "checkout", "none"] = "wheel"
    """Where its trained weights are. With `checkpoint`, the wheel has only that, and no exported files."""
    counts_people: bool = True
    """Its levels come from a count, so their thresholds can change after training."""

    def build(self, card: Card) -> "nn.Module":
        try:
            network: nn.Module = pkgutil.resolve_name(self.network)(card)
        except ValueError as error:
            raise EdgecountError(f"a setting of {card.name} is wrong: {error}") from error
        return network

    @property
    def exported(self) -> Path:
        """Where `edgecount export --model NAME` writes."""
        return Path("exported", self.card.name)

    @property
    def folder(self) -> Path:
        """Where the exported files of the trained weights are."""
        name = self.card.name
        if self.weights in ("wheel", "none"):
            return self.checkpoint.parent
        if not self.exported.is_dir():
            raise ModelError(
                name,
                f"is too large to ship exported; run `edgecount export --model {name}` here"
                + (", with --checkpoint outside the repository" if self.weights == "checkout" else ""),
            )
        return self.exported

    @property
    def checkpoint(self) -> Path:
        name, file = self.card.name, f"{self.card.name}.safetensors"
        if self.weights == "none":
            raise ModelError(name, "has no shipped weights; train it, export it, and name the files")
        if self.weights != "checkout":
            return WEIGHTS / name / file
        # An installed copy may be run from inside the checkout.
        for checkout in CHECKOUT, Path():
            if (path := checkout / "checkpoints" / file).is_file():
                return path
        raise ModelError(
            name,
            f"its weights are not in the wheel; give the path of checkpoints/{file} in the edgecount "
            f"repository, or make your own with `edgecount train --model {name} --data DIR`",
        )


_WITH_NORMS = Training()
_WITHOUT_NORMS = Training(fresh=Defaults(0.002), adapting=Defaults(0.0005))


def _baseline(name: str, side: int, summary: str, training: Training = _WITH_NORMS) -> Entry:
    card = Card(name=name, task="level", input=FixedSize(side, side))
    return Entry(
        card,
        f"crowd level: {summary}",
        f"edgecount.models.baselines:{name}",
        training,
        weights="none",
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
    Entry(
        Card(
            name="litecount",
            task="density",
            input=Scales(
                1024,
                768,
                step=32,
                cell=8,
                tile=896,
                margin=64,
                largest_head=48,
                small_head=16,
                threshold=0.45,
                crowded=1.5,
            ),
            settings={"crop": 256, "empty_crops": 2, "frozen_stem": 0},
        ),
        "people count: small and fast",
        "edgecount.models.litecount:Litecount",
        Training(
            "edgecount.training.learners.counter:CounterLearner",
            Defaults(0.011),
            Defaults(0.0004, epochs=50, frozen_share=1),
        ),
    ),
    Entry(
        Card(
            name="teacher",
            task="density",
            input=Scales(
                784,
                588,
                step=14,
                cell=7,
                tile=672,
                margin=56,
                largest_head=160,
                small_head=16,
                threshold=0.45,
                crowded=2,
            ),
            settings={"crop": 252, "empty_crops": 2},
        ),
        "people count: large, on DINOv2; labels frames for litecount",
        "edgecount.models.teacher:Teacher",
        Training(
            "edgecount.training.learners.teacher:TeacherLearner",
            Defaults(0.01, epochs=10, augment=0.5),
            Defaults(0.002, epochs=10, augment=0.5, frozen_share=1),
        ),
        weights="checkpoint",
    ),
    Entry(
        Card(
            name="ia-dccn",
            task="density",
            input=Tiles(1024, 768, step=16, cell=4, tile=640, margin=64),
            settings={"ablation": "iab+hsm", "mine_every": 5, "frozen_blocks": 0, "backbone": "imagenet"},
        ),
        "people count: IA-DCCN, the large reference",
        "edgecount.models.ia_dccn:IaDccn",
        Training(
            "edgecount.training.learners.ia_dccn:IaDccnLearner",
            Defaults(5e-5, epochs=100, batch_size=8),
            Defaults(2e-5, epochs=10, batch_size=8),
        ),
        weights="checkout",
    ),
    Entry(
        Card(
            name="hog-svm",
            task="detection",
            input=Pyramid(512, 384, step=3, window=36, per_octave=4, min_size=30),
            settings={
                "kernel": "rbf",
                "cells": 11,
                "bins": 6,
                "slopes": "yes",
                "vectors": 384,
                "components": 48,
                "random_negatives": 8000,
                "per_image": 10,
                "per_stage": 1000,
                "views": 4,
            },
        ),
        "face detector: HOG features and SVMs",
        "edgecount.models.hog_svm:HogSvm",
        Training(
            fresh=Defaults(0, epochs=8),
            run="edgecount.training.hog_svm.run:train",
            unused=("--init", "--batch-size", "--learning-rate", "--freeze-norms", "--fold"),
        ),
    ),
    _baseline("squeezenet", 227, "SqueezeNet 1.1", _WITHOUT_NORMS),
    _baseline("mobilenet", 224, "MobileNet v1"),
    _baseline("alexnet", 227, "AlexNet", _WITHOUT_NORMS),
    _baseline("googlenet", 224, "GoogLeNet"),
    _baseline("resnet34", 224, "ResNet-34"),
)
MODELS = {entry.card.name: entry for entry in _ENTRIES}
SHIPPED = [name for name, entry in MODELS.items() if entry.weights == "wheel"]


def locate(model: str | os.PathLike[str]) -> Path:
    """The exported file or folder that a model's name or a path stands for."""
    if isinstance(model, str) and model in MODELS:
        return MODELS[model].folder
    if not os.fspath(model) or not Path(model).exists():
        raise ModelError(model, f"is neither a file, a folder nor a model's name ({', '.join(SHIPPED)})")
    return Path(model)
