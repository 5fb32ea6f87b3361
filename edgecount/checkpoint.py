"""Checkpoints: weights and their card in one safetensors file."""

import copy
import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from edgecount.registry import MODELS
from edgecount_export.graph import example_input
from edgecount_runtime.errors import EdgecountError, ModelError, describe
from edgecount_runtime.files import write_file
from edgecount_runtime.model.card import Card, Thresholds, parse_card

State = dict[str, Tensor]

_CARD_KEY = "edgecount_card"


class Model(NamedTuple):
    network: nn.Module
    card: Card


def save_checkpoint(path: Path, network: nn.Module, card: Card) -> None:
    state = _as_stored(network)
    card = msgspec.structs.replace(card, weights_id=_weights_id(state))
    write_file(path, safetensors.torch.save(state, {_CARD_KEY: msgspec.json.encode(card).decode()}))


def round_as_stored(network: nn.Module) -> None:
    network.load_state_dict(_as_stored(network))


def read_weights(path: Path) -> tuple[State, Card | None]:
    """The tensors of our checkpoint or of a plain state dict. No code in the file is run."""
    for inside in path.glob("*.safetensors"):
        raise ModelError(path, f"is a folder; name the checkpoint, such as {inside}")
    try:
        with path.open("rb") as file:
            is_safetensors = file.read(9)[8:] == b"{"
        state, card = _read_safetensors(path) if is_safetensors else (_read_state_dict(path), None)
    except OSError as error:
        raise ModelError(path, error) from error
    if card and card.weights_id != _weights_id(state):
        raise ModelError(path, "is damaged: its weights are not those that its card describes")
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise ModelError(path, "holds weights that are not finite")
    return state, card


def load_model(path: Path, name: str | None = None, thresholds: Thresholds | None = None) -> Model:
    """Build the network of a checkpoint. A plain state dict needs `name`, and may take `thresholds`."""
    state, card = read_weights(path)
    name = name or (card.name if card else None)
    if name not in MODELS:
        raise ModelError(path, f"does not say which model it is; add --model ({', '.join(MODELS)})")
    entry = MODELS[name]
    if card and card.name != name:
        raise ModelError(path, f"is a checkpoint of {card.name}, not of {name}")
    if card and thresholds not in (None, card.thresholds) and not entry.counts_people:
        raise ModelError(path, f"has learnt the levels {card.ranges}; for others, train {name} again")
    card = card or msgspec.structs.replace(entry.card, weights_id=_weights_id(state))
    if thresholds and thresholds != card.thresholds:
        still_true = tuple(score for score in card.scores if score.metric != "accuracy")
        card = msgspec.structs.replace(card, thresholds=thresholds, scores=still_true)
    try:
        network = entry.build(card)
    except EdgecountError as error:
        raise ModelError(path, error) from error
    load_state(network, state, path, name)
    return Model(network.eval(), with_costs(card, network))


def default_model(name: str) -> Model:
    """A model with its shipped weights or, where it has none, with seeded random ones for timing."""
    entry = MODELS[name]
    return random_model(name) if entry.weights == "none" else load_model(entry.checkpoint, name)


def random_model(name: str) -> Model:
    entry = MODELS[name]
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = entry.build(entry.card)
        # Real batch-norm statistics keep activations from fading away or blowing up.
        noise = torch.rand(4, *example_input(entry.card).shape[1:])
        torch.optim.swa_utils.update_bn([noise], network)
    card = msgspec.structs.replace(entry.card, trained=False, weights_id=_weights_id(network.state_dict()))
    return Model(network.eval(), with_costs(card, network))


def load_state(network: nn.Module, state: State, path: Path, model: str) -> None:
    expected = {name: tensor.shape for name, tensor in network.state_dict().items()}
    given = {name: tensor.shape for name, tensor in state.items()}
    if wrong := sorted(name for name in expected | given if expected.get(name) != given.get(name)):
        raise ModelError(path, f"does not fit {model}: {len(wrong)} tensors differ, first {wrong[0]}")
    network.load_state_dict(state)


def with_costs(card: Card, network: nn.Module) -> Card:
    """Fill in a card's parameters and MACs. `network` must be in eval mode."""
    # Meta tensors have shapes and no values, so nothing is computed.
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        copy.deepcopy(network).to("meta")(example_input(card).to("meta"))
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return msgspec.structs.replace(card, parameters=parameters, macs=counter.get_total_flops() // 2)


def _as_stored(network: nn.Module) -> State:
    """Kernels are stored as fp16, which halves the file; batch norms and biases keep fp32."""
    return {
        name: (tensor.half() if tensor.ndim > 1 else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }


def _read_safetensors(path: Path) -> tuple[State, Card | None]:
    try:
        with safetensors.safe_open(path, "pt") as file:
            text = (file.metadata() or {}).get(_CARD_KEY)
        return safetensors.torch.load_file(path), parse_card(text, path) if text else None
    except safetensors.SafetensorError as error:
        raise ModelError(path, f"is damaged: {describe(error)}") from error


def _read_state_dict(path: Path) -> State:
    try:
        loaded = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # unpickling a foreign file can raise anything
        raise ModelError(path, "is not a checkpoint, or a state dict of plain tensors") from error
    if isinstance(loaded, Mapping):
        loaded = next(
            (loaded[key] for key in ("state_dict", "model_state_dict", "model") if key in loaded), loaded
        )
    if not isinstance(loaded, Mapping) or not all(isinstance(value, Tensor) for value in loaded.values()):
        raise ModelError(path, "is not a state dict; save `network.state_dict()`")
    # DistributedDataParallel and torch.compile add these prefixes.
    return {str(name).removeprefix("_orig_mod.").removeprefix("module."): t for name, t in loaded.items()}


def _weights_id(state: State) -> str:
    digest = hashlib.sha256()
    for name in sorted(state):
        digest.update(name.encode() + state[name].detach().float().numpy().tobytes())
    return digest.hexdigest()[:16]
