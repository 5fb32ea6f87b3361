"""Matching boxes to the true ones, by the CMU+MIT protocol."""

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.inference.boxes import Boxes, iou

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
