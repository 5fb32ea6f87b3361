"""Scoring a model on labelled frames, through the predictor that is deployed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from edgecount.data.samples import Sample, is_scored_by_count
from edgecount.evaluation.density import DensityScores
from edgecount.evaluation.detection import DetectionScores
from edgecount.evaluation.level import LevelScores
from edgecount_runtime.errors import InputError
from edgecount_runtime.predictor import Predictor


class Scores(Protocol):
    def add(self, sample: Sample) -> None:
        """Run the model on one more frame."""

    def fields(self) -> dict[str, Any]: ...
    def table(self) -> str: ...
    def plot(self, folder: Path) -> list[Path]: ...


def evaluate(
    model: Predictor, samples: Sequence[Sample], advance: Callable[[int], None] = lambda _: None
) -> tuple[Scores, list[InputError]]:
    """Score the frames that can be read, and list those that cannot."""
    scores: Scores
    if model.card.task == "detection":
        scores = DetectionScores(model)
    else:
        scores = DensityScores(model) if is_scored_by_count(model.card, samples) else LevelScores(model)
    failures = []
    for sample in samples:
        try:
            scores.add(sample)
        except InputError as error:
            failures.append(error)
        advance(1)
    if len(failures) == len(samples):
        raise failures[0]
    return scores, failures
