"""How often a model names the right level."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from sklearn import metrics

from edgecount.data.samples import Sample
from edgecount_runtime.files import save_figure
from edgecount_runtime.model.card import Card
from edgecount_runtime.results import DetectionResult, LevelResult, Result


class LevelScores:
    def __init__(self, card: Card) -> None:
        self._thresholds, self.labels = card.thresholds, card.labels
        self._truth: list[int] = []
        self._scores: list[list[float]] = []

    def add(self, sample: Sample, result: Result) -> None:
        assert not isinstance(result, DetectionResult)
        scores = result.scores if isinstance(result, LevelResult) else {result.level: 1.0}
        self._scores.append([scores.get(label, 0.0) for label in self.labels])
        self._truth.append(sample.level(self._thresholds))

    def fields(self) -> dict[str, Any]:
        predicted = np.argmax(self._scores, axis=1)
        confusion = metrics.confusion_matrix(self._truth, predicted, labels=range(len(self.labels)))
        return {
            "frames": len(self._truth),
            "accuracy": float(np.mean(predicted == self._truth)),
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

    def plot(self, folder: Path) -> list[Path]:
        """One precision-recall curve for each level against the others."""
        figure = Figure(figsize=(4 * len(self.labels), 4), layout="constrained")
        for level, axes in enumerate(figure.subplots(1, len(self.labels))):
            average = self._average_precision(level)
            if average is not None:
                precision, recall, _ = metrics.precision_recall_curve(*self._against_others(level))
                axes.step(recall, precision, where="post")
            title = f"{self.labels[level]}: " + ("no such frames" if average is None else f"AP {average:.3f}")
            axes.set(title=title, xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
            axes.grid(alpha=0.3)
        return [save_figure(figure, folder / "precision_recall.png")]

    def _average_precision(self, level: int) -> float | None:
        if level not in self._truth:
            return None
        return float(metrics.average_precision_score(*self._against_others(level)))

    def _against_others(self, level: int) -> tuple[list[bool], list[float]]:
        return [truth == level for truth in self._truth], [scores[level] for scores in self._scores]
