"""The training frames of several sets: how often each is drawn, and its picture."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edgecount.training.crops import Picture, picture_of
from edgecount.training.learner import TrainingSetup
from edgecount_runtime.media.images import Frame, read_image


class Pool:
    """`examples` is how many an epoch takes from each frame, before the sets' weights apply."""

    def __init__(
        self, setup: TrainingSetup, examples: Sequence[float], has_room_for: Callable[[Frame], bool]
    ) -> None:
        self._samples, self._has_room_for = setup.samples, has_room_for
        # A crop may be enlarged twice as far as the whole frame is.
        self._needed_side = side * 2 if (side := setup.card.input.needed_side) else None
        self._pictures: dict[int, Picture] = {}
        self.shares = np.array(examples, float)
        self.epoch_size = setup.epoch_size or round(self.shares.sum())
        self._members = defaultdict(list)
        for number, sample in enumerate(self._samples):
            if sample.has_points:
                self._members[sample.set_name].append(number)
        for name, numbers in self._members.items():
            if weight := setup.weights.get(name):
                self.shares[numbers] *= weight / self.shares[numbers].sum()
        self.shares /= self.shares.sum()

    def draw(self, shares: NDArray[np.float64], rng: Generator) -> list[int]:
        """An epoch's frames. Even steps through the shares give each its due, as independent draws do not."""
        steps = (np.arange(self.epoch_size) + rng.random()) / self.epoch_size
        return list(np.searchsorted(np.cumsum(shares[:-1]), steps).tolist())

    def picture(self, number: int) -> Picture:
        if number in self._pictures:
            return self._pictures[number]
        sample = self._samples[number]
        picture = picture_of(sample, *read_image(sample.path, self._needed_side))
        if self.shares[number] * self.epoch_size > 0.3 and self._has_room_for(picture.frame):
            self._pictures[number] = picture
        return picture

    def beside(self, number: int, rng: Generator) -> Picture:
        """A random picture of this frame's set."""
        others = self._members[self._samples[number].set_name]
        return self.picture(others[rng.integers(len(others))])
