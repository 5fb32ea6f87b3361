"""The pipelines that a case can time, each as the same four stages."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_bench.schema import Variant
from edgecount_runtime.engines import OUTPUT, Outputs
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card
from edgecount_runtime.model.file import open_model_file
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import RESULT_OF_TASK, Result

Floats = NDArray[np.float32]
Network = Callable[[Any], Outputs]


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
        return stock(_torch(path, threads, device=variant.engine), card)
    return stock({"onnxruntime": _onnxruntime, "mnn": _mnn}[variant.engine](path, threads), card)


def _floats(image: Frame) -> Floats:
    return np.ascontiguousarray((image.astype(np.float32) / 255).transpose(2, 0, 1)[None])


def _onnxruntime(path: Path, threads: int) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda image: {OUTPUT: session.run([OUTPUT], {name: image})[0]}


def _mnn(path: Path, threads: int) -> Network:
    import MNN

    interpreter = MNN.Interpreter(str(path))
    session = interpreter.createSession({"numThread": threads})
    source, output = interpreter.getSessionInput(session), interpreter.getSessionOutput(session, OUTPUT)

    def tensor(values: Floats) -> Any:
        return MNN.Tensor(values.shape, MNN.Halide_Type_Float, values, MNN.Tensor_DimensionType_Caffe)

    def run(image: Floats) -> Outputs:
        if source.getShape() != image.shape:
            interpreter.resizeTensor(source, image.shape)
            interpreter.resizeSession(session)
        source.copyFrom(tensor(image))
        interpreter.runSession(session)
        output.copyToHostTensor(result := tensor(np.zeros(output.getShape(), np.float32)))
        return {OUTPUT: np.array(result.getNumpyData())}

    return run


def _torch(path: Path, threads: int, device: str) -> Network:
    """A `torch.export` program. Copying the output back waits for the GPU, so the time is complete."""
    import torch
    from torch.export.passes import move_to_device_pass

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    module = move_to_device_pass(torch.export.load(path), device).module()
    return lambda image: {OUTPUT: module(torch.from_numpy(image).to(device))[0].cpu().numpy()}
