"""Fine-tuning the counter on a camera's labelled frames."""

import copy
import hashlib
import math
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, cast

import msgspec
import numpy as np

from edgecount import checkpoint
from edgecount.adapting.agreement import BY_TEACHER, BY_USER, Labelled
from edgecount.adapting.learner import CameraLearner, Mix
from edgecount.adapting.looking import count
from edgecount.checkpoint import Model
from edgecount.training.learner import TrainingSetup
from edgecount.training.schedule import Schedule
from edgecount.training.state import fingerprint
from edgecount.training.trainer import Trainer
from edgecount_runtime.inference.scales import Scales
from edgecount_runtime.media.images import read_image
from edgecount_runtime.media.sources import spread

FEWEST_CROPS, MOST_CROPS = 256, 1280
"""An epoch has a crop for each head, within these. Training long on few people only makes it forget."""
BATCH_SIZE, LEARNING_RATE = 16, 0.001
CORRECTED_WEIGHT = 6
"""How much more often a frame with the user's labels is drawn."""
GAIN_FRAMES, FEWEST_GAIN_FRAMES = 24, 5
GAINS = 0.8, 1.3
"""The limits of the change to the gain."""
WATCHED_FRAMES = 8
OLD_FRAMES, MOST_OLD_SHARE = 3, 0.6
"""The old weights keep at least the share that so many frames would have: a handful shows too few people."""


class Method(NamedTuple):
    mix: Mix
    augment: float
    old_share: float
    """Of the final weights. A mix with the old ones forgets less, and follows the labels' noise less."""
    crowded: float
    """The most that the input rule's `crowded` may be."""


# A quiet view has the most to forget. In a busy one many people are partly hidden, and show only as
# faint density, so its map is summed wherever anyone is.
QUIET = Method(Mix(other_scales=0.2, pasted=0.3, recalled=0.15), 0.5, old_share=0.3, crowded=math.inf)
BUSY = Method(Mix(other_scales=0.1, pasted=0.15, recalled=0.08), 0.3, old_share=0.15, crowded=0.2)
BUSY_PEOPLE = 12
"""In a frame, on average."""


def fine_tune(
    start: Model, learnt: Sequence[Labelled], kept_out: Sequence[Labelled], epochs: int, states: Path
) -> Model:
    """The adapted counter. A stopped run carries on from `states`, if its labels are the same."""
    method = BUSY if np.mean([one.people for one in learnt]) >= BUSY_PEOPLE else QUIET
    rule = cast(Scales, start.card.input)
    rule = msgspec.structs.replace(rule, crowded=min(rule.crowded, method.crowded))
    student = Model(copy.deepcopy(start.network), msgspec.structs.replace(start.card, input=rule))
    samples = [one.sample for one in learnt]
    epoch_size = int(np.clip(sum(sample.count for sample in samples), FEWEST_CROPS, MOST_CROPS))
    schedule = Schedule(
        epochs,
        BATCH_SIZE,
        LEARNING_RATE,
        0,
        method.augment,
        frozen_share=1,
        keep_last=True,
        epoch_size=epoch_size,
    )
    by_user = [one for one in learnt if one.is_by_user]
    weights = {BY_USER: CORRECTED_WEIGHT * len(by_user), BY_TEACHER: len(learnt) - len(by_user)}
    choices = student.card.weights_id, fingerprint(samples), schedule
    out = states / hashlib.sha256(msgspec.json.encode(choices)).hexdigest()[:16]
    if states.exists() and not out.exists():
        shutil.rmtree(states)

    learner = CameraLearner(
        student.network, TrainingSetup(student.card, samples, False, weights, epoch_size), method.mix
    )
    for _ in Trainer(learner, schedule, out, {}).fit(
        spread([one.sample for one in kept_out], WATCHED_FRAMES)
    ):
        pass
    old_share = max(method.old_share, min(OLD_FRAMES / len(learnt), MOST_OLD_SHARE))
    for parameter, old in zip(student.network.eval().parameters(), start.network.parameters(), strict=True):
        parameter.data.lerp_(old.data.to(parameter.device), old_share)
    _fit_gain(student, by_user if len(by_user) >= FEWEST_GAIN_FRAMES else list(learnt))
    checkpoint.round_as_stored(student.network)
    return student


def _fit_gain(student: Model, labelled: list[Labelled]) -> None:
    """In two steps, since heads that stand apart count 1 each, whatever the gain."""
    labelled = spread(labelled, GAIN_FRAMES)
    gain, wanted = student.network.get_buffer("gain"), sum(one.people for one in labelled)
    least, most = np.multiply(GAINS, float(gain))
    for _ in range(2):
        counted = sum(count(student, read_image(one.sample.path).frame).count for one in labelled)
        # The extra people keep a few lone ones from deciding it.
        gain.mul_((wanted + 20) / (counted + 20)).clamp_(least, most)
