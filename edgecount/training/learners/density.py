"""What the counters' learners share: frames with their points, and whole-frame scores."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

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

FEWEST_FRAMES = 32


class DensityLearner(Learner):
    network: Counter

    def __init__(self, network: nn.Module, setup: TrainingSetup) -> None:
        super().__init__(network, setup)
        self._views: dict[Sample, View] = {}

    def view(self, sample: Sample) -> View:
        view = self._views.get(sample) or view_of(sample, self.card.input)
        if sample not in self._views and self.has_room_for(view.frame):
            self._views[sample] = view
        return view

    def score(self, samples: Sequence[Sample]) -> Metrics:
        return _metrics(*self._counts(samples), len(samples))

    def validate(self, samples: Sequence[Sample]) -> Metrics:
        """Fit the gain first. A few frames are too noisy for it or for the loss, so training ones join."""
        frames = [*samples, *spread(list(self.samples), max(0, FEWEST_FRAMES - len(samples)))]
        counted, truth = self._counts(frames)
        before = float(self.network.gain)
        # A set that only validates may be one that the weights must not learn from, and one false
        # crowd in an empty frame would lower every count.
        learnt = {sample.set_name for sample in self.samples}
        fitting = np.array([sample.set_name in learnt for sample in frames]) & (truth > 0)
        gain = float(np.clip(before * _best_factor(counted[fitting], truth[fitting]), 0.5, 2))
        self.network.gain.fill_(gain)
        counted *= gain / before
        # Heads that stand apart count 1 each, so their count is not in proportion to the gain.
        if self.card.input.finds_heads and abs(gain / before - 1) > 0.03:
            counted, _ = self._counts(frames)
        metrics = _metrics(counted, truth, len(samples))
        names = np.array([sample.set_name for sample in samples])
        for name in dict.fromkeys(names.tolist()) if len(set(names)) > 1 else ():
            metrics[f"mae of {name}"] = float(np.abs(counted - truth)[: len(names)][names == name].mean())
        return metrics

    def _counts(self, samples: Sequence[Sample]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        counted = [
            self.card.input.feed(self._run, self.view(sample).frame)[OUTPUT].sum() for sample in samples
        ]
        return np.array(counted, float), np.array([sample.count for sample in samples], float)

    def _run(self, pixels: Frame) -> Outputs:
        with WideConvolutions():
            outputs = self.network(network_input(torch.tensor(pixels[None], device=self.device)))
        maps = (outputs,) if isinstance(outputs, Tensor) else outputs
        return {
            name: np.asarray(values.cpu()) for name, values in zip(self.card.input.outputs, maps, strict=True)
        }


def _best_factor(counted: NDArray[np.float64], truth: NDArray[np.float64]) -> float:
    """What gives the least validation loss: a weighted median, which one dense frame does not decide."""
    if not len(truth):
        return 1
    counted = np.maximum(counted, 1e-3)
    return float(
        np.quantile(truth / counted, 0.5, weights=counted / np.sqrt(truth + 1), method="inverted_cdf")
    )


def _metrics(counted: NDArray[np.float64], truth: NDArray[np.float64], scored: int) -> Metrics:
    # Errors grow with the crowd. Unweighted, the densest frames would choose the epoch.
    loss = float(np.mean(np.abs(counted - truth) / np.sqrt(truth + 1)))
    return {"loss": loss} | count_errors(counted[:scored], truth[:scored])
