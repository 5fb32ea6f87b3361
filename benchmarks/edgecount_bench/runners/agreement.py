"""Does an engine give what another machine's gave, on the very same inputs?"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_bench.runners.stock_networks import Network
from edgecount_bench.runners.tap import INPUT
from edgecount_runtime.engines import Tensors
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import Card

UNRELATED = 1.0
"""The difference of outputs that are not numbers, or have other shapes."""


class Probe(NamedTuple):
    """A small generated frame, faded towards grey. Somewhere on the way, a level model is unsure."""

    seed: int
    contrast: float

    def frame(self) -> Frame:
        picture = generated_frame(self.seed, 320, 240)
        return cv2.convertScaleAbs(picture, alpha=self.contrast, beta=128 * (1 - self.contrast))


PROBES = [Probe(seed, contrast) for seed in range(4) for contrast in (1, 0.7, 0.5, 0.35, 0.25, 0.15)]


def replay(calls: list[Tensors], network: Network, card: Card | None) -> float:
    """The largest difference from the recorded outputs, as a share of that output's largest value."""
    pairs: dict[str, list[NDArray[Any]]] = {}
    for call in calls:
        for name, ours in network(call[INPUT]).items():
            theirs = call[name]
            if card and card.task == "detection":
                ours, theirs = _same_windows(ours, theirs)
            if ours.shape != theirs.shape or not ours.size:
                return UNRELATED
            pairs.setdefault(name, []).append(np.array([ours.ravel(), theirs.ravel()], float))
    return max((_difference(*np.hstack(both)) for both in pairs.values()), default=UNRELATED)


def _difference(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> float:
    share = np.abs(ours - theirs).max() / (np.abs(ours).max() or 1)
    return float(share) if np.isfinite(share) else UNRELATED


def _same_windows(ours: NDArray[Any], theirs: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The scores of the windows that both give, if most are. Rounding reorders those that all but tie."""
    places = (windows[:, 0] + 1j * windows[:, 1] for windows in (ours, theirs))
    shared, own_rows, other_rows = np.intersect1d(*places, return_indices=True)
    return (ours[own_rows, 2:], theirs[other_rows, 2:]) if 2 * len(shared) > len(ours) else (ours[:0], theirs)
