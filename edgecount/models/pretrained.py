"""Pretrained backbones, from Hugging Face or from a copy of the file."""

import logging
import os
from pathlib import Path

from torch import nn

from edgecount_runtime.errors import EdgecountError, describe

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

log = logging.getLogger(__name__)


def load_backbone(name: str, file: str | None = None, advice: str = "") -> nn.Module:
    """timm's model of this name. Without `file` it is downloaded, unless the hub's cache has it."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import timm

    where = file or f"timm/{name} from Hugging Face"
    log.info("loading %s", where)
    try:
        overlay = {"file": str(Path(file).resolve(strict=True))} if file else None
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=overlay)
    except Exception as error:  # the hub's client and the file readers raise many kinds
        raise EdgecountError(f"cannot load {where}: {describe(error)}{advice}") from error
