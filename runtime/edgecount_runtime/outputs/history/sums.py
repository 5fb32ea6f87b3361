"""Adding up tallies as arrays, since a year has too many to take one by one."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]


class Sums(NamedTuple):
    """The fields of many a `Tally`. All are NaN for one in which nothing was counted."""

    known: Values
    person_seconds: Values
    peak: Values
    peak_time: Values
    entered: Values
    exited: Values
    occupied: Values
    wait_sum: Values
    longest_wait: Values

    def add_up(self, groups: NDArray[np.intp], count: int) -> "Sums":
        """The sum of each of `count` groups, as `Tally.add` gives it. `groups` has each tally's."""

        def reduced(operation: np.ufunc, values: Values, start: float = np.nan) -> Values:
            result = np.full(count, np.nan)
            result[groups] = start
            operation.at(result, groups, values)
            return result

        peak, longest_wait = reduced(np.fmax, self.peak), reduced(np.fmax, self.longest_wait)
        peak_time = reduced(np.fmin, np.where(self.peak == peak[groups], self.peak_time, np.nan))
        extremes = {"peak": peak, "peak_time": peak_time, "longest_wait": longest_wait}
        others = self._asdict().keys() - extremes
        return Sums(**extremes, **{name: reduced(np.add, getattr(self, name), 0) for name in others})

    @property
    def mean(self) -> Values:
        is_timed = (self.known > 0) & ~np.isnan(self.peak)
        return np.asarray(np.divide(self.person_seconds, self.known, out=self.peak.copy(), where=is_timed))

    @property
    def median_wait(self) -> Values:
        return self.wait_sum / np.where(self.occupied > 0, self.occupied, np.nan)
