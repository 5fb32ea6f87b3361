"""Pretrained backbones, from Hugging Face or from a copy of the file."""

import logging
import os
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from edgecount_runtime.errors import EdgecountError, describe

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
HUB_FILE = "model.safetensors"

log = logging.getLogger(__name__)


def load_backbone(name: str, file: str | None = None, advice: str = "") -> nn.Module:
    """timm's model of this name. Without `file` it is downloaded, unless the hub's cache has it."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import timm

    try:
        state = _read(Path(file or _fetch(f"timm/{name}")))
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay={"state_dict": state})
    except Exception as error:  # the hub's client and the file readers raise many kinds
        where = file or f"{HUB_FILE} of timm/{name} from Hugging Face"
        raise EdgecountError(f"cannot load {where}: {describe(error)}{advice}") from error


def _fetch(repository: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # `hf_hub_download` alone would ask the hub for a newer file at every run.
    if isinstance(cached := try_to_load_from_cache(repository, HUB_FILE), str):
        return cached
    log.info("downloading %s of %s from Hugging Face, once; nothing is uploaded", HUB_FILE, repository)
    return hf_hub_download(repository, HUB_FILE)


def _read(path: Path) -> dict[str, Tensor]:
    """Older versions of timm would run any code in a pickle."""
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"
    state = load_file(path) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
    if not state:  # timm would download the weights instead
        raise ValueError("it holds no weights")
    return state
