"""A data set's frames as a plan's pictures, and their labels."""

from pathlib import Path

from edgecount.data import open_data
from edgecount.data.samples import is_scored_by_count
from edgecount_bench.pictures import Pictures
from edgecount_runtime.errors import InputError
from edgecount_runtime.media.sources import spread
from edgecount_runtime.model.card import Card
from edgecount_runtime.results import RESULT_OF_TASK


class LabelledPictures:
    def __init__(self, root: Path, most: int) -> None:
        self._data = data = open_data(root)
        self._samples = spread(data.test or data.split("validation") or data.train, most)
        if not self._samples:
            raise InputError(root, "has no labelled frames; give its images with --input")
        origin = f"{'test' if data.test else 'validation'} frames of {data.name}"
        self.pictures = Pictures(len(self._samples), origin, [sample.path for sample in self._samples])

    def truth(self, card: Card) -> list[str | int]:
        """Each picture's count, for a counter on frames that have one; else its level. Empty: no score."""
        if not card.trained or not RESULT_OF_TASK[card.task].has_level:  # `eval` scores boxes
            return []
        if self._data.as_learnt_by(card) is not self._data:  # its fold may have learnt these
            return []
        if is_scored_by_count(card, self._samples):
            return [sample.count for sample in self._samples]
        return [card.labels[sample.level(card.thresholds)] for sample in self._samples]
