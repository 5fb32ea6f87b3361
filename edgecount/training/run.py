"""A training run: data sets and a model's name in, a checkpoint with its card out."""

import logging
import pkgutil
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from edgecount import checkpoint
from edgecount.data import overview
from edgecount.data.samples import DataSet, Sample
from edgecount.registry import MODELS, Entry
from edgecount.training import state
from edgecount.training.learner import Learner, TrainingSetup
from edgecount.training.recipe import open_sets, read_recipe
from edgecount.training.schedule import Schedule
from edgecount.training.start import start_run, with_training_sets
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
    grow: bool = False,
) -> Path | None:
    """Return the best checkpoint's path; under torchrun, only in the first process."""
    training, validation = _frames(data, entry.card)
    path, network, card, identity = start_run(
        entry, data, schedule.seed, out, init, thresholds, settings, grow
    )
    weights = {data_set.name: data_set.weight for data_set in data}
    identity |= {"data": state.fingerprint(training + validation), "weights": list(weights.values())}
    learner: Learner = pkgutil.resolve_name(entry.training.learner)(
        network, TrainingSetup(card, training, grow or not init, weights, schedule.epoch_size)
    )
    if not init and not (out / state.STATE_FILE).exists():
        learner.initialise()
    trainer = Trainer(learner, schedule, out, identity)
    leader = trainer.fabric.is_global_zero
    if leader:
        _announce(trainer, card, training, validation)
        if not trainer.history:
            # A bad file should stop the run now, not hours into it.
            for sample in (sample for data_set in data for sample in data_set.split("all")):
                read_image(sample.path, card.input.needed_side)
        overview.show(data, out)
        card = with_training_sets(card, data)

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
                    scores.append(Score(data_set.title, split, len(samples), metric, round(value, 4)))
                    log.info("%s", scores[-1])
    checkpoint.save_checkpoint(path, network, msgspec.structs.replace(card, scores=tuple(scores)))
    return path


def train_recipe(path: Path, root: Path, out: Path | None, model: str | None = None) -> Path | None:
    """Train as a recipe file says, on the sets in `root`. `model` takes the place of the recipe's."""
    recipe = read_recipe(path, model)
    out = out or Path("runs", recipe.model)
    state.claim_checkpoint(out, recipe.model)
    data = open_sets(recipe, root, path.parent / "labels", out)
    init = path.parent / recipe.init if recipe.init else None
    return train(MODELS[recipe.model], data, recipe.schedule, out, init, settings=recipe.settings, grow=True)


def _frames(data: Sequence[DataSet], card: Card) -> tuple[list[Sample], list[Sample]]:
    """All the sets' training frames, and their validation frames."""
    for data_set in data:
        if not data_set.split("train") and not (data_set.role == "validation" and data_set.validation):
            raise InputError(data_set.name, "has no training frames")
        if card.task == "density":
            for sample in data_set.split("all"):
                sample.require_points()
    training = [sample for data_set in data for sample in data_set.split("train")]
    validation = [sample for data_set in data for sample in data_set.split("validation")]
    if not training:
        raise EdgecountError("no set has training frames")
    if not validation:
        raise EdgecountError("too few frames to hold any out for validation; label at least two in a folder")
    return training, validation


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
