"""An exported file on an engine: call it with a frame or a path."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from PIL.Image import Image

from edgecount_runtime.engines import ENGINES, Outputs, Session
from edgecount_runtime.errors import EdgecountError, ModelError, OptionError
from edgecount_runtime.hardware.cores import running_on
from edgecount_runtime.media.images import Frame, check_frame, read_image
from edgecount_runtime.model.file import ModelFile, open_model_file
from edgecount_runtime.results import RESULT_OF_TASK, Result


class Predictor:
    """A loaded model. Several threads may call it at once, and it can be sent to another process."""

    def __init__(self, file: ModelFile, threads: int, cpus: list[int] | None = None) -> None:
        file.check_whole()
        self.path, self.card, self.engine = file.path, file.card, file.engine
        self.threads, self.cpus = threads, cpus
        self.spare_cpus: list[int] = []
        """Slower cores that may take a frame each, when there are many."""
        self._lazy_session = _LazySession(file.path.absolute(), file.card.weights_id, threads)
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
        with self.turn() as model:
            frame = model.decode(image) if isinstance(image, str | os.PathLike) else image
            return model.postprocess(model.network(model.preprocess(frame)))

    @contextmanager
    def turn(self) -> Iterator["Predictor"]:
        """The model to run one frame on, with this thread on its cores."""
        with running_on(self.cpus):
            yield self

    def adjusted(self, threshold: float | None = None, min_size: int | None = None) -> "Predictor":
        """The same detector, with another least score or least side of a box."""
        if threshold is None and min_size is None:
            return self
        try:
            rule = self.card.input.adjusted(threshold, min_size)
        except EdgecountError as error:
            raise OptionError(self.card.name, error) from error
        other = object.__new__(Predictor)  # `copy` would drop the session, as pickling does
        vars(other).update(vars(self), card=msgspec.structs.replace(self.card, input=rule))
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

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"session": self._lazy_session}


class _LazySession(NamedTuple):
    """A session that can be pickled. It opens when called: an error in unpickling would hang a `Pool`."""

    path: Path
    weights_id: str
    threads: int

    def __call__(self, pixels: Frame) -> Outputs:
        return _open(self)(pixels)


@lru_cache(4)  # a `Pool` sends the model again with each task
def _open(session: _LazySession) -> Session:
    file = open_model_file(session.path)
    if file.card.weights_id != session.weights_id:
        raise ModelError(session.path, "was replaced after it was loaded; load it again")
    return Predictor(file, session.threads).session
