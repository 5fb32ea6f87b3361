"""Whether a counter finds people in the right places: errors that cancel in a total show here."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial import KDTree

from edgecount.data.samples import Sample
from edgecount_runtime.results import Head

GAME_LEVELS = 1, 2, 3
BODY_TOP = 1 / 3
"""The share of a body's box in which its head must be found."""


def game(density: NDArray[np.float32], points: NDArray[np.float32], level: int) -> float:
    """The sum of the errors in 2^level × 2^level regions (Guerrero-Gómez-Olmedo et al., 2015).

    `points` are fractions of the frame. Each goes to the region of its cell, as the map's people do.
    """
    miss = density.astype(np.float64)
    cells = np.clip(points[:, ::-1] * miss.shape, 0, np.subtract(miss.shape, 1)).astype(int)
    np.subtract.at(miss, tuple(cells.T), 1)
    down, across = (np.arange(side) * 2**level // side for side in miss.shape)
    return float(np.abs(np.bincount((down[:, None] * 2**level + across).ravel(), miss.ravel())).sum())


def matched_heads(heads: list[Head], sample: Sample) -> int:
    """How many heads lie in a labelled box of their own. For labelled points, the head gives the box."""
    if not heads or not sample.count:
        return 0
    x, y, size, _ = np.array(heads).T
    if sample.corners is None:
        points, boxes = (
            sample.points,
            np.column_stack([x - size / 2, y - size / 2, x + size / 2, y + size / 2]),
        )
    else:
        points, boxes = np.column_stack([x, y]), sample.corners.astype(float)
        if sample.sizes is not None:
            bodies = np.isnan(sample.sizes)
            boxes[bodies, 3] -= (1 - BODY_TOP) * (boxes[bodies, 3] - boxes[bodies, 1])
    centres, reach = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
    nearby = KDTree(points).query_ball_point(centres, reach.max(axis=1), p=np.inf)
    box, point = np.repeat(np.arange(len(boxes)), list(map(len, nearby))), np.concatenate(nearby).astype(int)
    inside = (np.abs(points[point] - centres[box]) <= reach[box]).all(axis=1)
    pairs = csr_array((np.ones(inside.sum()), (box[inside], point[inside])), (len(boxes), len(points)))
    return int((maximum_bipartite_matching(pairs) >= 0).sum())
