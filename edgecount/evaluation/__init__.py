"""Scoring a model on labelled frames, through the predictor that is deployed."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from edgecount.data.samples import Sample, is_scored_by_count
from edgecount.evaluation.density import DensityScores
from edgecount.evaluation.detection import DetectionScores
from edgecount.evaluation.level import LevelScores
from edgecount_runtime.errors import InputError
from edgecount_runtime.pool import PredictorPool
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import Result


class Scores(Protocol):
    def add(self, sample: Sample, result: Result) -> None: ...
    def fields(self) -> dict[str, Any]: ...
    def table(self) -> str: ...
    def plot(self, folder: Path) -> list[Path]: ...


def evaluate(
    model: Predictor, samples: Sequence[Sample], advance: Callable[[int], None] = lambda _: None
) -> tuple[Scores, list[InputError]]:
    """Score the frames that can be read, and list those that cannot."""
    scores: Scores
    if model.card.task == "detection":
        if not sum(len(sample.boxes) for sample in samples):
            raise InputError(samples[0].path.parent, "has no labelled box, so there is no AP to give")
        scores, model = DetectionScores(model.card), model.adjusted(threshold=-math.inf)
    else:
        scores = DensityScores() if is_scored_by_count(model.card, samples) else LevelScores(model.card)
    failures = []
    for sample, outcome in zip(samples, PredictorPool(model).map(_try, samples), strict=True):
        if isinstance(outcome, InputError):
            failures.append(outcome)
        else:
            scores.add(sample, outcome)
        advance(1)
    if len(failures) == len(samples):
        raise failures[0]
    return scores, failures


def _try(model: Predictor, sample: Sample) -> Result | InputError:
    try:
        return model(sample.path)
    except InputError as error:
        return error
