"""Training a detector in stages: each adds the windows of object-free scenes that fooled the last."""

import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
import torch
from numpy.random import Generator

from edgecount.checkpoint import round_as_stored
from edgecount.evaluation.curve import Curve
from edgecount.models.hog_svm import HogSvm
from edgecount.training.hog_svm import svm, windows
from edgecount.training.learner import Metrics
from edgecount_export import graph, onnx_format
from edgecount_runtime.engines import ENGINES, Session
from edgecount_runtime.inference import pyramid
from edgecount_runtime.inference.boxes import Boxes, suppress
from edgecount_runtime.inference.pyramid import Pyramid
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.sources import spread
from edgecount_runtime.model.card import Card

FEW_FALSE_POSITIVES = 20
MARGIN = -1
"""A negative that scores less would not move an SVM."""
PARTS = 0.15
"""The share of the random negatives that are parts of the object."""
GATE_SCENES = 64
MINED_SIDE = 1280
"""A larger scene is shrunk: a stage would take hours on a camera's photographs."""
REJITTERS, LIKELY_WINDOWS = 6, 150_000
"""How many more copies of the crops, and windows of the scenes, the RBF stage is reduced on."""


class Mined(NamedTuple):
    windows: list[Frame]
    """The hardest first."""
    false_positives: int


class Miner:
    """A detector, with the examples that it is fitted to."""

    def __init__(
        self,
        network: HogSvm,
        card: Card,
        crops: list[Frame],
        scenes: list[Path],
        rng: Generator,
        strength: float,
    ) -> None:
        self.network, self._card, self._scenes = network, card, scenes
        self.rule = rule = cast(Pyramid, card.input)
        settings = network.settings
        self._rng, self._strength = rng, strength
        self._sides = sides = [side for crop in crops for side in (crop, crop[:, ::-1])]
        self._positives = self._jittered()
        self._run: Session
        """The detector as last fitted."""
        parts = round(PARTS * settings.random_negatives)
        self.negatives = [np.zeros_like(crops[0])]
        self.negatives += [
            windows.part_of(sides[rng.integers(len(sides))], rule, rng) for _ in range(parts - 1)
        ]
        shares = np.bincount(
            np.arange(settings.random_negatives - parts) % len(scenes), minlength=len(scenes)
        )
        for path, share in zip(scenes, shares, strict=True):
            self.negatives += windows.random_negatives(self._read(path), share, rule, rng)

    def fit(self) -> None:
        features, is_object = self._examples()
        svm.fit_linear(self.network, features, is_object)
        scenes = (windows.read_scene(path, self.rule) for path in spread(self._scenes, GATE_SCENES))
        svm.fit_gate(self.network, (graph.network_input(torch.from_numpy(scene[None])) for scene in scenes))
        if self.network.rbf:
            self.network.rbf = svm.fit_rbf(features, is_object)
        self._run = self._on_engine()

    def finish(self) -> None:
        """Bring the RBF stage to the size that the settings give, and the weights to what a file holds."""
        if full := self.network.rbf:
            settings = self.network.settings
            self.network.rbf = svm.reduce(full, self._likely_windows(), settings.components, settings.vectors)
        round_as_stored(self.network)
        self._run = self._on_engine()

    def mine(self) -> Mined:
        settings = self.network.settings
        known = {window.tobytes() for window in self.negatives}
        hardest: list[tuple[float, Frame]] = []
        false_positives = 0
        for scene in self._views():
            found, levels = pyramid.candidates(self._run, scene, self.rule), pyramid.Levels(scene)
            found = found[suppress(found, MARGIN)]
            false_positives += int((found[:, 4] > 0).sum())
            # Skip windows that are negatives already: a linear SVM never learns to reject some of them.
            scored = ((float(box[4]), levels.window(box, self.rule.window)) for box in found)
            hardest += [pair for pair in scored if pair[1].tobytes() not in known][: settings.per_image]
            hardest = sorted(hardest, key=lambda pair: -pair[0])[: settings.per_stage]
        return Mined([window for _, window in hardest], false_positives)

    def score(self, scenes: Iterable[tuple[Frame, Boxes]]) -> Curve:
        curve, every_box = Curve(), self.rule.adjusted(threshold=-math.inf)
        for scene, truth in scenes:
            curve.add(pyramid.detect(self._run, scene, every_box), truth)
        return curve

    def _likely_windows(self) -> Iterator[torch.Tensor]:
        """Features of what the RBF stage meets: objects, and whatever else passes the linear stage."""
        yield self._examples()[0]
        yield from (self._jittered() for _ in range(REJITTERS))
        each = LIKELY_WINDOWS // (len(self._scenes) * self.network.settings.views) + 1
        for scene in self._views():
            found, levels = pyramid.candidates(self._run, scene, self.rule), pyramid.Levels(scene)
            if len(best := found[np.argsort(-found[:, 4])[:each]]):
                yield self._features([levels.window(box, self.rule.window) for box in best])

    def _jittered(self) -> torch.Tensor:
        return self._features(
            [windows.jitter(side, self.rule, self._rng, self._strength) for side in self._sides]
        )

    def _views(self) -> Iterator[Frame]:
        for scene in map(self._read, self._scenes):
            yield from (windows.view(scene, number) for number in range(self.network.settings.views))

    def _read(self, path: Path) -> Frame:
        return windows.read_scene(path, self.rule, MINED_SIDE)

    def _examples(self) -> tuple[torch.Tensor, torch.Tensor]:
        features = torch.cat([self._positives, self._features(self.negatives)])
        return features, torch.arange(len(features)) < len(self._positives)

    @torch.no_grad()
    def _features(self, examples: Sequence[Frame]) -> torch.Tensor:
        batches = torch.from_numpy(np.stack(examples)).split(256)
        return torch.cat([self.network.hog.of_windows(graph.network_input(batch)) for batch in batches])

    def _on_engine(self) -> Session:
        """The same graph, four times as fast as in PyTorch on pieces of ever new sizes."""
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "stage.onnx")
            onnx_format.write(graph.tune(graph.trace(self.network, self._card)), self._card, None, path)
            return ENGINES["onnxruntime"].open(path, torch.get_num_threads())


def is_finished(history: list[Metrics], most_stages: int) -> bool:
    """Stop at few false positives, at no fewer than the stage before, or at the last stage."""
    counts = [math.inf, *(row["train_false_positives"] for row in history)]
    return bool(history) and (
        counts[-1] < FEW_FALSE_POSITIVES or counts[-1] >= counts[-2] or len(history) >= most_stages
    )
