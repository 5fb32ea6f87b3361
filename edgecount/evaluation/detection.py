"""How well a detector's boxes match the true ones."""

from pathlib import Path
from typing import Any, cast

import numpy as np
from matplotlib.figure import Figure

from edgecount.data.samples import Sample
from edgecount.evaluation.curve import Curve
from edgecount_runtime.files import save_figure
from edgecount_runtime.inference.pyramid import Pyramid
from edgecount_runtime.model.card import Card
from edgecount_runtime.results import DetectionResult, Result


class DetectionScores:
    def __init__(self, card: Card) -> None:
        self._threshold, self._curve = cast(Pyramid, card.input).threshold, Curve()

    def add(self, sample: Sample, result: Result) -> None:
        self._curve.add(cast(DetectionResult, result).as_array(), sample.boxes)

    def fields(self) -> dict[str, Any]:
        curve = self._curve
        scores, precision, recall = curve.points()
        corners = np.diff(recall, prepend=0) > 0
        return {
            "frames": curve.images,
            "objects": curve.objects,
            "ap": curve.average_precision(),
            "at_threshold": {"threshold": self._threshold} | curve.at(self._threshold),
            "curve": {
                name: values[corners].round(4).tolist()
                for name, values in {"score": scores, "precision": precision, "recall": recall}.items()
            },
        }

    def table(self) -> str:
        fields = self.fields()
        return (
            "AP {ap:.3f} on {frames} frames with {objects} objects\n"
            "at the threshold of {threshold:g}: precision {precision:.3f}, recall {recall:.3f}"
        ).format_map(fields | fields["at_threshold"])

    def plot(self, folder: Path) -> list[Path]:
        _, precision, recall = self._curve.points()
        chosen = self._curve.at(self._threshold)
        figure = Figure(figsize=(5, 5), layout="constrained")
        axes = figure.subplots()
        axes.plot(recall, precision)
        axes.plot(chosen["recall"], chosen["precision"], "o", label=f"threshold {self._threshold:g}")
        title = self.table().partition("\n")[0]
        axes.set(title=title, xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
        axes.grid(alpha=0.3)
        axes.legend(loc="lower left")
        return [save_figure(figure, folder / "precision_recall.png")]
