"""Which of a network's outputs is the answer, and how it becomes the task's."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgecount_export.foreign.description import Description, DescriptionError
from edgecount_export.foreign.simplifying import show
from edgecount_runtime.engines import Tensors


class Answer(NamedTuple):
    description: Description
    position: int
    shape: tuple[int, ...]
    """For one of the pictures that were tried."""
    are_logits: bool = False

    @property
    def has_map(self) -> bool:
        return self.description.task == "density" and max(self.shape, default=1) > 1

    def raw(self, outputs: Tensors) -> NDArray[np.float32]:
        """A map of people, as rows × columns, or each class's probability."""
        values = list(outputs.values())[self.position]
        if self.description.task == "density":
            return np.asarray(values.reshape(grid(values.shape)) / self.description.count_scale)
        scores = np.exp(values - values.max()) if self.are_logits else values
        return np.asarray(scores.ravel() / (scores.sum() if self.are_logits else 1))

    def finished(self, outputs: Tensors) -> NDArray[np.float32]:
        """As an exported file gives it."""
        values = self.raw(outputs)
        return values[None] @ self.description.to_levels if values.ndim == 1 else values[None, None]


def find_answer(tried: list[Tensors], size: tuple[int, int], description: Description) -> Answer:
    """From the outputs for some pictures of this width and height."""
    name = _choose(tried[0], description.output)
    values = [outputs[name] for outputs in tried]
    if not isinstance(values[0], np.ndarray) or values[0].dtype != np.float32:
        raise DescriptionError(f"its output {name} does not hold float32 numbers, so it is no count or score")
    if not np.isfinite(values).all():
        raise DescriptionError("gives numbers that are not finite; check --pixel-range, --mean and --std")
    answer = Answer(description, list(tried[0]).index(name), shape := values[0].shape)
    if description.task == "density":
        if not _covers(grid(shape), size):
            raise DescriptionError(
                f"gives {show(shape)} for a picture of {show(size)}, which is neither a count nor one "
                "density map; check --task and --output"
            )
        return answer
    if not values[0].size == max(shape, default=1) == len(description.labels):
        raise DescriptionError(
            f"gives {show(shape)}, which is not a score for each of {len(description.labels)} --labels"
        )
    return answer._replace(are_logits=not all(map(_are_probabilities, values)))


def grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """The rows and columns of a single map, in any layout. Zeros for anything else."""
    match shape:
        case _ if max(shape, default=1) == 1:
            return 1, 1
        case (1, 1, rows, columns) | (1, rows, columns, 1) | (1, rows, columns) | (rows, columns):
            return rows, columns
    return 0, 0


def _choose(outputs: Tensors, wanted: str | None) -> str:
    if wanted is None and len(outputs) == 1:
        return next(iter(outputs))
    if wanted is not None and wanted in outputs:
        return wanted
    listed = ", ".join(f"{name} ({show(np.shape(values))})" for name, values in outputs.items())
    raise DescriptionError(f"--output must name one of its outputs: {listed}")


def _covers(cells: tuple[int, int], size: tuple[int, int]) -> bool:
    """A list of scores or boxes has neither the picture's shape nor that of a square grid."""
    (rows, columns), (width, height) = cells, size
    is_alike = rows == columns or abs(rows * width / height - columns) <= 2 + 0.2 * columns
    return cells == (1, 1) or (min(cells) > 1 and is_alike)


def _are_probabilities(scores: NDArray[Any]) -> bool:
    return bool(scores.min() >= 0 and abs(scores.sum() - 1) < 1e-3)
