"""How well a detector's boxes match the true ones, by the CMU+MIT protocol."""

import math
from pathlib import Path
from typing import Any, cast

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from edgecount.data.samples import Sample
from edgecount_runtime.boxes import Boxes, iou
from edgecount_runtime.card import Pyramid
from edgecount_runtime.files import replacing
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import DetectionResult

HIT_IOU = 0.3


class Curve:
    """Precision against recall, over all the images' detections by falling score."""

    def __init__(self) -> None:
        self.images = self.objects = 0
        self._detections: list[tuple[float, bool]] = []

    def add(self, found: Boxes, truth: Boxes) -> None:
        """A detection hits if the true box that it overlaps most is near enough, and still unclaimed."""
        self.images += 1
        self.objects += len(truth)
        claimed = np.zeros(len(truth), bool)
        for box in found[np.argsort(-found[:, 4], kind="stable")]:
            overlaps = iou(box, truth)
            hit = overlaps.max(initial=0) >= HIT_IOU and not claimed[overlaps.argmax()]
            if hit:
                claimed[overlaps.argmax()] = True
            self._detections.append((float(box[4]), bool(hit)))

    def points(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """Each detection's score, and the precision and recall down to it. In a tie, misses go first."""
        ranked = np.array(sorted(self._detections, key=lambda pair: (-pair[0], pair[1]))).reshape(-1, 2)
        hits = ranked[:, 1].cumsum()
        return ranked[:, 0], hits / np.arange(1, len(hits) + 1), hits / max(self.objects, 1)

    def average_precision(self) -> float:
        """The area under the precision's envelope."""
        _, precision, recall = self.points()
        return float(np.diff(recall, prepend=0) @ np.maximum.accumulate(precision[::-1])[::-1])

    def at(self, threshold: float) -> dict[str, float]:
        kept = [hit for score, hit in self._detections if score >= threshold]
        return {"precision": sum(kept) / len(kept) if kept else 1, "recall": sum(kept) / max(self.objects, 1)}


class DetectionScores:
    def __init__(self, model: Predictor) -> None:
        self._threshold = cast(Pyramid, model.card.input).threshold
        self._model, self._curve = model.adjusted(threshold=-math.inf), Curve()

    def add(self, sample: Sample) -> None:
        truth, result = sample.boxes, cast(DetectionResult, self._model(sample.path))
        self._curve.add(np.array(result.boxes, np.float32).reshape(-1, 5), truth)

    def fields(self) -> dict[str, Any]:
        curve = self._curve
        scores, precision, recall = curve.points()
        corners = np.diff(recall, prepend=0) > 0
        return {
            "frames": curve.images,
            "objects": curve.objects,
            "ap": curve.average_precision(),
            "threshold": self._threshold,
            **curve.at(self._threshold),
            "curve": {
                name: values[corners].round(4).tolist()
                for name, values in {"score": scores, "precision": precision, "recall": recall}.items()
            },
        }

    def table(self) -> str:
        return (
            "AP {ap:.3f} on {frames} frames with {objects} objects\n"
            "at the threshold of {threshold:g}: precision {precision:.3f}, recall {recall:.3f}"
        ).format_map(self.fields())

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
        with replacing(path := folder / "precision_recall.png") as draft:
            figure.savefig(draft, dpi=110)
        return [path]
