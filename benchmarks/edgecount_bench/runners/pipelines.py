"""The pipelines that a case can time, each as the same four stages."""

from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np

from edgecount_bench.runners.stock_networks import ON_ENGINE, Floats, Network, on_torch
from edgecount_bench.schema import Variant
from edgecount_runtime.engines import Outputs
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card
from edgecount_runtime.model.file import open_model_file
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import RESULT_OF_TASK, Result


class Pipeline(Protocol):
    def decode(self, path: str) -> Frame: ...
    def preprocess(self, frame: Frame) -> Any: ...
    def postprocess(self, outputs: Outputs) -> Result: ...
    @property
    def network(self) -> Network: ...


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


def open_pipeline(variant: Variant, card: Card, folder: Path, threads: int) -> Pipeline:
    path = folder / variant.file
    if variant.pipeline == "edgecount":
        return Predictor(open_model_file(path), threads)
    stock = StockDetector if card.task == "detection" else Stock
    if variant.pipeline == "torch":
        return stock(on_torch(path, threads, device=variant.engine), card)
    return stock(ON_ENGINE[variant.engine](path, threads), card)


def _floats(image: Frame) -> Floats:
    return np.ascontiguousarray((image.astype(np.float32) / 255).transpose(2, 0, 1)[None])
