"""An exported file on an engine: call it with a frame or a path."""

import copy
import os

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines import open_session
from edgecount_runtime.errors import ModelError
from edgecount_runtime.hardware.cores import running_on
from edgecount_runtime.inference.input_rules import feed
from edgecount_runtime.media.images import Frame, check_frame, fit, read_image
from edgecount_runtime.model.card import Pyramid
from edgecount_runtime.model.file import ModelFile
from edgecount_runtime.results import RESULT_OF_TASK, Result


class Predictor:
    """A loaded model. Several threads may call it at once."""

    def __init__(self, file: ModelFile, threads: int, cpus: list[int] | None = None) -> None:
        file.check_whole()
        self.path, self.card, self.engine = file.path, file.card, file.engine
        self.threads, self.cpus = threads, cpus
        with running_on(cpus):
            self.session = open_session(file.engine, file.path, threads, careful=file.card.careful)

    def __call__(self, image: str | os.PathLike[str] | Frame) -> Result:
        """Predict on an image file, or on a uint8 BGR array as OpenCV gives."""
        with running_on(self.cpus):
            frame = self.decode(image) if isinstance(image, str | os.PathLike) else image
            return self.postprocess(self.network(self.preprocess(frame)))

    def adjusted(self, threshold: float | None = None, min_size: int | None = None) -> "Predictor":
        """The same detector, with another least score or least side of a box."""
        if threshold is None and min_size is None:
            return self
        if not isinstance(self.card.input, Pyramid):
            raise ModelError(self.card.name, "is not a detector, so it has no threshold or least size")
        other = copy.copy(self)
        other.card = msgspec.structs.replace(self.card, input=self.card.input.adjusted(threshold, min_size))
        return other

    def decode(self, path: str | os.PathLike[str]) -> Frame:
        return read_image(path, self.card.input).frame

    def preprocess(self, frame: Frame) -> Frame:
        return fit(check_frame(frame), self.card.input)

    def network(self, fitted: Frame) -> NDArray[np.float32]:
        return feed(self.session, fitted, self.card.input)

    def postprocess(self, output: NDArray[np.float32]) -> Result:
        return RESULT_OF_TASK[self.card.task].from_output(output, self.card)

    def __repr__(self) -> str:
        return f"<{self.card.name} on {self.engine}, {self.card.precision}, threads={self.threads}>"
