"""Parts of a picture in which nobody is counted, such as posters, mannequins and screens."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.analytics.polygons import Polygon, contains, coverage, grey_out
from edgecount_runtime.analytics.zones import box_centres
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card, level_index
from edgecount_runtime.results import DensityResult, DetectionResult, Result


class Ignored:
    def __init__(self, polygons: Sequence[Polygon], card: Card) -> None:
        self._polygons, self._card = polygons, card
        self._kept_share = lru_cache(8)(
            lambda grid: np.clip(1 - sum(coverage(polygon, *grid) for polygon in polygons), 0, 1)
        )

    def hide(self, frame: Frame) -> Frame:
        """What the model is shown. Only a level cannot be put right afterwards."""
        return grey_out(frame, self._polygons) if self._polygons and self._card.task == "level" else frame

    def remove(self, result: Result, size: tuple[int, ...]) -> Result:
        """The result without them. `size` is the frame's width and height."""
        if self._polygons and isinstance(result, DensityResult):
            density = (result.density * self._kept_share(result.density.shape)).astype(np.float32)
            count = float(density.sum(dtype=np.float64))
            level = self._card.labels[level_index(count, self._card.thresholds)]
            sure, faint = (
                None if heads is None else heads[self._are_kept(heads[:, :2] / np.array(size))]
                for heads in (result.head_rows, result.faint_rows)
            )
            return DensityResult(count, level, density, sure, faint)
        if self._polygons and isinstance(result, DetectionResult):
            kept = self._are_kept(box_centres(result) / size)
            return DetectionResult([box for box, keep in zip(result.boxes, kept, strict=True) if keep])
        return result

    def _are_kept(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        return np.asarray(~np.any([contains(polygon, points) for polygon in self._polygons], axis=0))
