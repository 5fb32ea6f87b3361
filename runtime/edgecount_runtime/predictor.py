"""An exported file on an engine: call it with a frame or a path."""

import copy
import os

import msgspec
from PIL.Image import Image

from edgecount_runtime.engines import ENGINES, Outputs
from edgecount_runtime.errors import EdgecountError, OptionError
from edgecount_runtime.hardware.cores import running_on
from edgecount_runtime.media.images import Frame, check_frame, read_image
from edgecount_runtime.model.file import ModelFile
from edgecount_runtime.results import RESULT_OF_TASK, Result


class Predictor:
    """A loaded model. Several threads may call it at once."""

    def __init__(self, file: ModelFile, threads: int, cpus: list[int] | None = None) -> None:
        file.check_whole()
        self.path, self.card, self.engine = file.path, file.card, file.engine
        self.threads, self.cpus = threads, cpus
        with running_on(cpus):
            self.session = ENGINES[file.engine].open(file.path, threads, careful=file.card.careful)

    def __call__(self, image: str | os.PathLike[str] | Image | Frame) -> Result:
        """Predict on one picture.

        Args:
            image: The path of an image file, a PIL image, or a uint8 BGR array as OpenCV gives.

        Returns:
            A `DensityResult`, a `LevelResult` or a `DetectionResult`, by the model's task.

        Raises:
            InputError: The picture cannot be read.

        Example:
            >>> edgecount.load()("platform.jpg").count
        """
        with running_on(self.cpus):
            frame = self.decode(image) if isinstance(image, str | os.PathLike) else image
            return self.postprocess(self.network(self.preprocess(frame)))

    def adjusted(self, threshold: float | None = None, min_size: int | None = None) -> "Predictor":
        """The same detector, with another least score or least side of a box."""
        if threshold is None and min_size is None:
            return self
        try:
            rule = self.card.input.adjusted(threshold, min_size)
        except EdgecountError as error:
            raise OptionError(self.card.name, error) from error
        other = copy.copy(self)
        other.card = msgspec.structs.replace(self.card, input=rule)
        return other

    def decode(self, path: str | os.PathLike[str]) -> Frame:
        return read_image(path, self.card.input.needed_side).frame

    def preprocess(self, frame: Image | Frame) -> Frame:
        return self.card.input.fit(check_frame(frame))

    def network(self, fitted: Frame) -> Outputs:
        return self.card.input.feed(self.session, fitted)

    def postprocess(self, outputs: Outputs) -> Result:
        return RESULT_OF_TASK[self.card.task].from_outputs(outputs, self.card)

    def __repr__(self) -> str:
        return f"<{self.card.name} on {self.engine}, {self.card.precision}, threads={self.threads}>"
