"""How every training run starts: its checkpoint's place, its network and its card."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import torch
from torch import nn

from edgecount import checkpoint
from edgecount.data.samples import DataSet
from edgecount.registry import Entry
from edgecount.training import state
from edgecount_runtime.model.card import Card, Settings, Thresholds


class Start(NamedTuple):
    path: Path
    """Where the checkpoint goes."""
    network: nn.Module
    card: Card
    """It lists only the sets that `init` had learnt."""
    identity: state.Identity
    """All but the data."""


def start_run(
    entry: Entry,
    data: Sequence[DataSet],
    seed: int,
    out: Path,
    init: Path | None,
    thresholds: Thresholds | None,
    settings: Settings | None,
    grow: bool = False,
) -> Start:
    """With `grow`, an `init` of a smaller network gets this one's further layers."""
    path = state.claim_checkpoint(out, entry.card.name)
    initial = checkpoint.load_model(init, None if grow else entry.card.name) if init else None
    before = initial.card if initial else entry.card
    own_thresholds = data[0].thresholds if len(data) == 1 else None
    card = msgspec.structs.replace(
        entry.card,
        # An earlier network may not give the outputs that today's rule needs.
        input=entry.card.input if grow or before.input.outputs == entry.card.input.outputs else before.input,
        thresholds=thresholds or own_thresholds or before.thresholds,
        settings=entry.card.settings | before.settings | (settings or {}),
        training_sets=before.training_sets,
    )
    torch.manual_seed(seed)
    network = entry.build(card).eval()
    if init and initial:
        fresh = network.state_dict() if grow else {}
        checkpoint.load_state(network, fresh | initial.network.state_dict(), init, card.name)
    identity: state.Identity = {
        "model": card.name,
        "thresholds": card.thresholds,
        "settings": card.settings,
        "init": before.weights_id,
    }
    return Start(path, network, checkpoint.with_costs(card, network), identity)


def with_training_sets(card: Card, data: Sequence[DataSet]) -> Card:
    learnt = [data_set.for_card() for data_set in data if data_set.crops or data_set.split("train")]
    return msgspec.structs.replace(card, training_sets=tuple(dict.fromkeys([*card.training_sets, *learnt])))
