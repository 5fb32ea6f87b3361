"""Boxes as rows of x1, y1, x2, y2 and, for detections, a score."""

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float32]

SAME_OBJECT = 0.4
"""The share of the smaller of two boxes that the other must cover. So an eye is no second face."""
VOTING_IOU = 0.5


def iou(box: Boxes, others: Boxes) -> NDArray[np.float32]:
    shared = _shared(box, others)
    return np.asarray(shared / (_area(box) + _area(others) - shared))


def suppress(boxes: Boxes, threshold: float) -> list[int]:
    """The rows that are the best of their object and reach the threshold, best first."""
    order = np.argsort(-boxes[:, 4], kind="stable")
    order, kept = order[boxes[order, 4] >= threshold], []
    while len(order):
        kept.append(int(order[0]))
        best, rest = boxes[order[0]], boxes[order[1:]]
        order = order[1:][_shared(best, rest) < SAME_OBJECT * np.minimum(_area(best), _area(rest))]
    return kept


def refine(box: Boxes, boxes: Boxes) -> Boxes:
    """Move a box to the mean of those that nearly match it, the surest counting most. Its score stays."""
    voters = boxes[iou(box, boxes) >= VOTING_IOU]
    weights = np.exp(2 * (voters[:, 4] - voters[:, 4].max()))
    return np.append(weights @ voters[:, :4] / weights.sum(), box[4])


def _area(boxes: Boxes) -> NDArray[np.float32]:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def _shared(box: Boxes, others: Boxes) -> NDArray[np.float32]:
    sides = np.maximum(np.minimum(box[2:4], others[:, 2:4]) - np.maximum(box[:2], others[:, :2]), 0)
    return np.asarray(sides[:, 0] * sides[:, 1])
