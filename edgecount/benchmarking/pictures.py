"""A data set's frames as a plan's pictures, and their labels."""

from pathlib import Path

from edgecount.data import open_data
from edgecount.data.samples import Sample, is_scored_by_count
from edgecount_bench.pictures import Pictures
from edgecount_bench.schema import Label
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

    def truth(self, card: Card) -> list[Label]:
        """Each picture's count, for a counter on frames that have one, or else its level."""
        if not card.trained or not RESULT_OF_TASK[card.task].has_level:  # `eval` scores boxes
            return []
        try:
            unlearnt = {sample.path for sample in self._data.frames_to_score(card).samples}
        except InputError:  # it has learnt them all, or may have
            unlearnt = set()
        by_count = is_scored_by_count(card, self._samples)

        def label(sample: Sample) -> Label:
            return sample.count if by_count else card.labels[sample.level(card.thresholds)]

        return [label(sample) if sample.path in unlearnt else None for sample in self._samples]
