"""A plain export, run as each library's own examples show: the network of a stock pipeline."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines import OUTPUT, Outputs

Floats = NDArray[np.float32]
Network = Callable[[Any], Outputs]


def _on_onnxruntime(path: Path, threads: int) -> Network:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda image: {OUTPUT: session.run([OUTPUT], {name: image})[0]}


def _on_mnn(path: Path, threads: int) -> Network:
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


def on_torch(path: Path, threads: int, device: str) -> Network:
    """A `torch.export` program. Copying the output back waits for the GPU, so the time is complete."""
    import torch
    from torch.export.passes import move_to_device_pass

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    module = move_to_device_pass(torch.export.load(path), device).module()
    return lambda image: {OUTPUT: module(torch.from_numpy(image).to(device))[0].cpu().numpy()}


ON_ENGINE = {"onnxruntime": _on_onnxruntime, "mnn": _on_mnn}
