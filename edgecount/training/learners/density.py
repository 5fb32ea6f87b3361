"""What the counters' learners share: frames with their points, and whole-frame scores."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from edgecount.data.samples import Sample
from edgecount.evaluation.density import count_errors
from edgecount.models.counter import Counter
from edgecount.training.augment import View, view_of
from edgecount.training.learner import Learner, Metrics, TrainingSetup
from edgecount.training.winograd import WideConvolutions
from edgecount_export.graph import network_input
from edgecount_runtime.engines import OUTPUT, Outputs
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.sources import spread

CACHE_BYTES = 3 * 2**30
"""Decoded training frames are kept up to this size: a decode costs as much as a small network's step."""
FEWEST_FRAMES = 32


class DensityLearner(Learner):
    network: Counter

    def __init__(self, network: nn.Module, setup: TrainingSetup) -> None:
        super().__init__(network, setup)
        self.crowds = [sample.count for sample in self.samples]  # refuses frames that have only a level
        self._views: dict[Sample, View] = {}
        self._cached_bytes = 0

    def view(self, sample: Sample) -> View:
        view = self._views.get(sample) or view_of(sample, self.card.input)
        # On a GPU, each loader process would fill a cache of its own and drop it after the epoch.
        if sample not in self._views and self._cached_bytes < CACHE_BYTES and self.device.type == "cpu":
            self._views[sample] = view
            self._cached_bytes += view.frame.nbytes
        return view

    def score(self, samples: Sequence[Sample]) -> Metrics:
        return _metrics(*self._counts(samples), len(samples))

    def validate(self, samples: Sequence[Sample]) -> Metrics:
        """Fit the gain first. A few frames are too noisy for it or for the loss, so training ones join."""
        self.network.gain.fill_(1)
        counted, truth = self._counts([*samples, *spread(list(self.samples), FEWEST_FRAMES - len(samples))])
        gain = float(np.clip((truth.sum() + 1) / (counted.sum() + 1), 0.5, 2))
        self.network.gain.fill_(gain)
        return _metrics(gain * counted, truth, len(samples))

    def _counts(self, samples: Sequence[Sample]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        counted = [
            self.card.input.feed(self._run, self.view(sample).frame)[OUTPUT].sum() for sample in samples
        ]
        return np.array(counted, float), np.array([sample.count for sample in samples], float)

    def _run(self, pixels: Frame) -> Outputs:
        with WideConvolutions():
            density = self.network(network_input(torch.tensor(pixels[None], device=self.device)))
        return {OUTPUT: np.asarray(density.cpu())}


def _metrics(counted: NDArray[np.float64], truth: NDArray[np.float64], scored: int) -> Metrics:
    # Errors grow with the crowd. Unweighted, the densest frames would choose the epoch.
    loss = float(np.mean(np.abs(counted - truth) / np.sqrt(truth + 1)))
    return {"loss": loss} | count_errors(counted[:scored], truth[:scored])
