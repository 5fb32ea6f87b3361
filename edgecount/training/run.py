"""A training run: data sets and a model's name in, a checkpoint with its card out."""

import logging
import pkgutil
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
import torch

from edgecount import checkpoint
from edgecount.data.samples import DataSet, Sample
from edgecount.registry import Entry
from edgecount.training import state
from edgecount.training.learner import Learner, TrainingSetup
from edgecount.training.schedule import Schedule
from edgecount.training.trainer import Trainer
from edgecount_runtime.errors import EdgecountError, InputError
from edgecount_runtime.media.images import read_image
from edgecount_runtime.model.card import LEVELS, Card, Score, Settings, Thresholds

log = logging.getLogger(__name__)


def train(
    entry: Entry,
    data: Sequence[DataSet],
    schedule: Schedule,
    out: Path,
    init: Path | None = None,
    thresholds: Thresholds | None = None,
    settings: Settings | None = None,
) -> Path | None:
    """Return the best checkpoint's path; under torchrun, only in the first process."""
    path = state.claim_checkpoint(out, entry.card.name)
    initial = checkpoint.load_model(init, entry.card.name) if init else None
    start = initial.card if initial else entry.card
    training: list[Sample] = []
    validation: list[Sample] = []
    described = list(start.trained_on)
    for data_set in data:
        kept, held = data_set.split_for_training()
        if not kept:
            raise InputError(data_set.name, "has no training frames")
        training += kept
        validation += held
        described.append(data_set.description)
    if not validation:
        raise EdgecountError("too few frames to hold any out for validation; label at least two in a folder")
    own_thresholds = data[0].thresholds if len(data) == 1 else None
    card = msgspec.structs.replace(
        entry.card,
        thresholds=thresholds or own_thresholds or start.thresholds,
        settings=entry.card.settings | start.settings | (settings or {}),
        trained_on=tuple(dict.fromkeys(described)),
    )

    torch.manual_seed(schedule.seed)
    network = entry.build(card)
    if init and initial:
        checkpoint.load_state(network, initial.network.state_dict(), init, card.name)
    card = checkpoint.with_costs(card, network.eval())
    identity: state.Identity = {
        "model": card.name,
        "thresholds": card.thresholds,
        "settings": card.settings,
        "init": start.weights_id,
        "data": state.fingerprint(training + validation),
    }
    learner: Learner = pkgutil.resolve_name(entry.recipe.learner)(
        network, TrainingSetup(card, training, not init)
    )
    if not init and not (out / state.STATE_FILE).exists():
        learner.initialise()
    trainer = Trainer(learner, schedule, out, identity)
    leader = trainer.fabric.is_global_zero
    if leader:
        _announce(trainer, card, training, validation)
    # A bad file should stop the run now, not hours into it.
    for sample in [*training, *validation, *(sample for data_set in data for sample in data_set.test)]:
        read_image(sample.path, card.input.needed_side)

    for best in trainer.fit(validation):
        if best:
            checkpoint.save_checkpoint(path, network, card)
    if not leader:
        return None

    # The card's scores are of the weights as stored. Test frames are seen only here, after the choice.
    trainer.restore_best()
    checkpoint.save_checkpoint(path, network, card)
    checkpoint.round_as_stored(network)
    scores = []
    for data_set in data:
        for split, samples in ("validation", data_set.split("validation")), ("test", data_set.test):
            for metric, value in trainer.score(samples).items() if samples else ():
                if metric != "loss":
                    scores.append(Score(data_set.name, split, len(samples), metric, round(value, 4)))
                    log.info("%s", scores[-1])
    checkpoint.save_checkpoint(path, network, msgspec.structs.replace(card, scores=tuple(scores)))
    return path


def _announce(trainer: Trainer, card: Card, training: list[Sample], validation: list[Sample]) -> None:
    fabric = trainer.fabric
    precision = fabric.strategy.precision.precision
    log.info(
        "%s on %d × %s, %s; levels %s",
        card.name,
        fabric.world_size,
        fabric.device.type,
        precision,
        card.ranges,
    )
    for split, samples in ("training", training), ("validation", validation):
        counts = np.bincount([sample.level(card.thresholds) for sample in samples], minlength=len(LEVELS))
        shares = ", ".join(f"{count} {level}" for count, level in zip(counts, LEVELS, strict=True))
        log.info("%d %s frames: %s", len(samples), split, shares)
    if trainer.history:
        log.info("resuming after epoch %d", len(trainer.history))
