"""The pipelines that a case can time, each as the same stages after decoding."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from edgecount_bench.runners.stock_networks import ON_ENGINE, Floats, Network, on_torch
from edgecount_bench.runners.tap import Tap
from edgecount_bench.runners.tensors import read_tensors
from edgecount_bench.schema import Case
from edgecount_runtime.engines import ENGINES, Outputs
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card
from edgecount_runtime.model.file import open_model_file
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import RESULT_OF_TASK, Result


class Pipeline(Protocol):
    def preprocess(self, frame: Frame) -> Any: ...
    def postprocess(self, outputs: Any) -> Result | None: ...
    @property
    def network(self) -> Callable[[Any], Any]: ...


class Stock:
    """What a user would write from the engines' own examples, around a plain fp32 export.

    Only the thread count is set; all else is the engine's default.
    """

    def __init__(self, network: Network, card: Card) -> None:
        self.network, self._card = network, card

    def decode(self, path: str) -> Frame:
        frame = cv2.imread(path)
        assert frame is not None
        return frame

    def preprocess(self, frame: Frame) -> Any:
        size = self._card.input.input_size(*frame.shape[:2])[::-1]
        resized = cv2.resize(frame, size, interpolation=cv2.INTER_LINEAR)
        return _floats(cv2.cvtColor(resized, cv2.COLOR_BGR2RGB))

    def postprocess(self, outputs: Outputs) -> Result:
        return RESULT_OF_TASK[self._card.task].from_outputs(outputs, self._card)


class StockDetector(Stock):
    """A detector's export is of no use without a pyramid, so it gets ours."""

    def __init__(self, network: Network, card: Card) -> None:
        super().__init__(lambda grey: card.input.feed(lambda pixels: network(_floats(pixels)), grey), card)

    def preprocess(self, frame: Frame) -> Frame:
        return self._card.input.fit(frame)


class NetworkAlone:
    """A file with no card. Nothing is known of the work around it, and it ignores the frames."""

    def __init__(self, network: Network) -> None:
        self.network = network

    def preprocess(self, frame: Frame) -> Frame:
        return frame

    def postprocess(self, outputs: Outputs) -> None:
        return None


def open_pipeline(case: Case, card: Card | None, threads: int, tap: Tap) -> Pipeline:
    """Its engine's calls go through `tap`."""
    variant, path = case.variant, Path(case.variant.file)
    if not card:
        run, tensors = ENGINES[variant.engine].plain(path, threads), read_tensors(Path(case.clip.path))[0]
        return NetworkAlone(tap.around(lambda _: run(tensors)))
    if variant.pipeline == "edgecount":
        predictor = Predictor(open_model_file(path), threads)
        predictor.session = tap.around(predictor.session)
        if not case.clip.cameras:
            return predictor
        from edgecount_bench.runners.watching import Watching  # would swell every case's memory

        return Watching(predictor, case.clip.cameras, whole=case.clip.kind != "video")
    stock = StockDetector if card.task == "detection" else Stock
    if variant.pipeline == "torch":
        return stock(tap.around(on_torch(path, threads, device=variant.engine)), card)
    return stock(tap.around(ON_ENGINE[variant.engine](path, threads)), card)


def _floats(image: Frame) -> Floats:
    return np.ascontiguousarray((image.astype(np.float32) / 255).transpose(2, 0, 1)[None])
