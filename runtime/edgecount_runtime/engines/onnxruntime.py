"""ONNX Runtime."""

from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from edgecount_runtime.engines.engine import Engine, Outputs, Tensors
from edgecount_runtime.errors import EngineError, describe


class PlainSession:
    def __init__(self, model: Path | bytes, threads: int) -> None:
        import onnxruntime

        # For a host program that loaded ONNX Runtime before our environment variable was set.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4  # its errors are raised too
        # Planning one block for all maps would hold a second copy of a large network's memory.
        options.enable_mem_pattern = False
        # Workers that spin between frames would take the cores from decoding, and waste power.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        content = model if isinstance(model, bytes) else model.read_bytes()
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self.inputs = self._session.get_inputs()
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, inputs: Tensors) -> Tensors:
        try:
            return dict(zip(self._outputs, self._session.run(None, inputs), strict=True))
        except Exception as error:  # its errors share no other base
            raise EngineError(f"ONNX Runtime failed: {describe(error)}") from error


class OnnxSession:
    def __init__(self, path: Path, threads: int, careful: bool) -> None:
        """Its convolutions are always careful."""
        self._run = PlainSession(path, threads)
        (graph_input,) = self._run.inputs
        self._name, self._takes_bgra = graph_input.name, graph_input.shape[-1] == 4

    def __call__(self, pixels: NDArray[Any]) -> Outputs:
        if self._takes_bgra:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)
        return self._run({self._name: pixels[None]})


ENGINE = Engine("onnxruntime", "onnx", "onnxruntime", OnnxSession, PlainSession)
