"""A detector's training run: crops and object-free scenes in, a checkpoint with its card out."""

import logging
import math
import time
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import cast

import msgspec
import numpy as np
import torch

from edgecount import checkpoint
from edgecount.data import overview
from edgecount.data.samples import DataSet, Sample, hold_out_blocks
from edgecount.evaluation.curve import Curve
from edgecount.models.hog_svm import HogSvm
from edgecount.registry import Entry
from edgecount.training import report, state
from edgecount.training.hog_svm import windows
from edgecount.training.hog_svm.gallery import save_gallery
from edgecount.training.hog_svm.mining import Miner, is_finished
from edgecount.training.learner import Metrics
from edgecount.training.schedule import Schedule
from edgecount.training.start import start_run, with_training_sets
from edgecount_runtime.errors import InputError
from edgecount_runtime.inference.boxes import Boxes
from edgecount_runtime.inference.pyramid import Pyramid
from edgecount_runtime.media.images import Frame, read_image
from edgecount_runtime.model.card import Score, Settings, Thresholds

PRECISION = 0.99
"""What the threshold must reach on pasted scenes, which are kinder than real ones."""

log = logging.getLogger(__name__)


def train(
    entry: Entry,
    data: Sequence[DataSet],
    schedule: Schedule,
    out: Path,
    init: None = None,
    thresholds: Thresholds | None = None,
    settings: Settings | None = None,
) -> Path:
    for data_set in data:
        if min(len(data_set.crops), len(data_set.backgrounds)) < 2:
            raise InputError(
                data_set.name,
                "a detector needs at least two crops in positives/ and two scenes in negatives/",
            )
    real = [sample for data_set in data for sample in data_set.validation]
    crops, held_crops = _split([data_set.crops for data_set in data], hold_out=not real)
    scenes, held_scenes = _split([data_set.backgrounds for data_set in data], hold_out=not real)
    path, built, card, identity = start_run(entry, data, schedule.seed, out, init, thresholds, settings)
    card = with_training_sets(card, data)
    rule, network = cast(Pyramid, card.input), cast(HogSvm, built)
    files = [Sample(path, 0) for path in crops + held_crops + scenes + held_scenes] + real
    identity |= msgspec.structs.asdict(schedule) | {"data": state.fingerprint(files)}
    saved = state.read_state(out, identity)
    # A bad test image should stop the run now, not at its end.
    for sample in (sample for data_set in data for sample in data_set.test):
        _scene(sample, rule)
    overview.show([data_set for data_set in data if data_set.test], out)

    log.info("%s from %d crops and %d scenes", card.name, len(crops), len(scenes))
    rng = np.random.default_rng(schedule.seed)
    held = [windows.read_crop(crop, rule) for crop in held_crops]
    validation = [_scene(sample, rule) for sample in real]
    validation += windows.pasted_scenes(held, held_scenes, rule, rng, schedule.augment)
    miner = Miner(network, card, [windows.read_crop(c, rule) for c in crops], scenes, rng, schedule.augment)
    history: list[Metrics] = []
    if saved:
        history, miner.negatives = saved["history"], list(saved["negatives"].numpy())
        log.info("resuming after stage %d", len(history))
    fitted = None
    while not is_finished(history, schedule.epochs):
        history.append(fitted := _stage(miner, validation, len(history) + 1, out))
        state.save_state(
            out, identity, {"history": history, "negatives": torch.tensor(np.stack(miner.negatives))}
        )
        report.log_epoch(history, schedule.epochs, out)

    best = history[-1] if schedule.keep_last else max(history[::-1], key=lambda row: row["validation_ap"])
    del miner.negatives[int(best["train_negatives"]) :]
    if best is not fitted:
        miner.fit()
    torch.manual_seed(schedule.seed)
    miner.finish()

    # Test scenes are scored only after the choice.
    curve = miner.score(validation)
    threshold = _best_threshold(curve) if real else _strict_threshold(curve)
    scores = _scores("real scenes" if real else "pasted scenes", "validation", curve, threshold)
    for data_set in data:
        if data_set.test:
            curve = miner.score(_scene(sample, rule) for sample in data_set.test)
            scores += _scores(data_set.name, "test", curve, threshold)
    log.info("kept stage %d, with a threshold of %g", best["epoch"], threshold)
    for score in scores:
        log.info("%s", score)
    card = msgspec.structs.replace(card, input=rule.adjusted(threshold=threshold), scores=tuple(scores))
    checkpoint.save_checkpoint(path, network, card)
    return path


def _stage(miner: Miner, validation: list[tuple[Frame, Boxes]], number: int, out: Path) -> Metrics:
    started, fitted_to = time.perf_counter(), len(miner.negatives)
    miner.fit()
    hardest, false_positives = miner.mine()
    miner.negatives += hardest
    save_gallery(hardest, miner.rule.window, out / f"hardest-{number}.png")
    return {
        "epoch": number,
        "train_negatives": fitted_to,
        "train_false_positives": false_positives,
        "validation_ap": miner.score(validation).average_precision(),
        "seconds": time.perf_counter() - started,
    }


def _split(sets: list[list[Path]], *, hold_out: bool) -> tuple[list[Path], list[Path]]:
    if not hold_out:
        return list(chain(*sets)), []
    kept, held = zip(*map(hold_out_blocks, sets), strict=True)
    return list(chain(*kept)), list(chain(*held))


def _scene(sample: Sample, rule: Pyramid) -> tuple[Frame, Boxes]:
    return rule.fit(read_image(sample.path).frame), sample.boxes


def _best_threshold(curve: Curve) -> float:
    """That of the highest F0.5, which weighs precision twice: most of what a camera sees is background."""
    scores, precision, recall = curve.points()
    f_scores = precision * recall / (precision / 4 + recall + 1e-9)
    return math.floor(100 * scores[f_scores.argmax()]) / 100 if f_scores.any() else 0.0


def _strict_threshold(curve: Curve) -> float:
    """Between the last score that is precise enough and the next, but not past the SVM's own boundary."""
    scores, precision, _ = curve.points()
    if (best := precision.max(initial=0)) < PRECISION:
        log.warning("no threshold reaches a precision of %g; give more crops and scenes", PRECISION)
    last = int(np.flatnonzero(precision >= min(best, PRECISION)).max(initial=0))
    return max(0.0, round(float(np.append(scores, [0, 0])[last : last + 2].mean()), 2))


def _scores(data: str, split: str, curve: Curve, threshold: float) -> list[Score]:
    metrics = {"ap": curve.average_precision()} | curve.at(threshold)
    return [Score(data, split, curve.images, name, round(value, 4)) for name, value in metrics.items()]
