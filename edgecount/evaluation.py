"""Scoring a model on labelled frames, through the predictor that is deployed."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn import metrics

from edgecount.data.samples import Sample
from edgecount_runtime.errors import InputError
from edgecount_runtime.files import replacing
from edgecount_runtime.predictor import Predictor


@dataclass(frozen=True)
class LevelScores:
    labels: tuple[str, ...]
    truth: NDArray[np.int64]
    scores: NDArray[np.float64]
    """Frames × levels."""

    def fields(self) -> dict[str, Any]:
        predicted = self.scores.argmax(axis=1)
        confusion = metrics.confusion_matrix(self.truth, predicted, labels=range(len(self.labels)))
        return {
            "frames": len(self.truth),
            "accuracy": float(np.mean(predicted == self.truth)),
            "labels": self.labels,
            "confusion": confusion.tolist(),
            "average_precision": {label: self._average_precision(at) for at, label in enumerate(self.labels)},
        }

    def table(self) -> str:
        fields = self.fields()
        lines = [f"accuracy {fields['accuracy']:.1%} on {fields['frames']} frames", ""]
        lines.append(
            "true \\ predicted" + "".join(f"{label:>8}" for label in self.labels) + "  average precision"
        )
        for label, row in zip(self.labels, fields["confusion"], strict=True):
            precision = fields["average_precision"][label]
            shown = "no such frames" if precision is None else f"{precision:.3f}"
            lines.append(f"{label:<16}" + "".join(f"{count:>8}" for count in row) + f"  {shown}")
        return "\n".join(lines)

    def plot(self, folder: Path) -> Path:
        """One precision-recall curve for each level against the others."""
        figure = Figure(figsize=(4 * len(self.labels), 4), layout="constrained")
        for level, axes in enumerate(figure.subplots(1, len(self.labels))):
            average = self._average_precision(level)
            if average is not None:
                precision, recall, _ = metrics.precision_recall_curve(
                    self.truth == level, self.scores[:, level]
                )
                axes.step(recall, precision, where="post")
            title = f"{self.labels[level]}: " + ("no such frames" if average is None else f"AP {average:.3f}")
            axes.set(title=title, xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
            axes.grid(alpha=0.3)
        with replacing(path := folder / "precision_recall.png") as draft:
            figure.savefig(draft, dpi=110)
        return path

    def _average_precision(self, level: int) -> float | None:
        if level not in self.truth:
            return None
        return float(metrics.average_precision_score(self.truth == level, self.scores[:, level]))


def evaluate(model: Predictor, samples: Sequence[Sample]) -> tuple[LevelScores, list[InputError]]:
    """Score the frames that can be read, and list those that cannot."""
    truth, scores, failures = [], [], []
    for sample in samples:
        try:
            scores.append(list(model(sample.path).scores.values()))
            truth.append(sample.level(model.card.thresholds))
        except InputError as error:
            failures.append(error)
    if not truth:
        raise failures[0]
    return LevelScores(model.card.labels, np.array(truth), np.array(scores)), failures
