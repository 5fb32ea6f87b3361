"""A track's life: it is started, confirmed, hidden, found again and forgotten."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.analytics.tracking.appearance import Picture
from edgecount_runtime.analytics.tracking.crowds import people_of
from edgecount_runtime.analytics.tracking.matching import join, match
from edgecount_runtime.analytics.tracking.rows import ROW, Rows, corrected, new_rows, predicted, speeds
from edgecount_runtime.media.images import Frame
from edgecount_runtime.results import DensityResult

MAX_GAP = 1.2
"""Frames that are more seconds apart have a gap between them."""
COAST_SECONDS = 2.0
"""For how long an unseen track may take the next head near its path."""
MAX_HEADS = 1000
"""In a larger crowd the surest are followed, and they stand for those around them."""
MIN_CELLS = 1.5
"""A head's least side, in the density's cells. A tinier one is placed no more exactly."""

CONFIRM_SECONDS, CONFIRM_MASS = 0.1, 0.7
"""A track is a person once it is so old and its heads' masses add up to so much."""
TENTATIVE_SECONDS = 0.6
"""Until then, it is dropped when it is unseen for so long."""
FLICKER_SECONDS = 0.35
"""A head that is missed for no longer is still in view."""
SURE_SECONDS = 1.5
"""For how long a counted head vouches for the faint ones that follow it."""
MEMORY_SECONDS, STANDING_MEMORY_SECONDS = 6.0, 15.0
"""For how long a lost person may come back as a new track."""


class Track(NamedTuple):
    """A person, where their head was last seen, in the frame's pixels."""

    id: int
    x: float
    y: float
    size: float
    previous: tuple[float, float]
    """Its place in the last list. For a new track, or after a gap, where it was first seen."""
    since: float
    """When it was first seen."""
    hidden: float
    """Seconds since it was last seen."""
    people: float
    """How many it stands for: one, except in a dense crowd."""
    is_sure: bool
    """Its head has lately been counted. Otherwise it is only a faint peak, as a poster may give."""
    has_left: bool
    """It has walked out of the picture, and is listed for the last time."""
    is_proven: bool
    """It has walked, or been a clear head. Otherwise it may be a thing that looks a little like one."""


class Tracker:
    """One camera's tracks. No id is given to two people."""

    def __init__(self) -> None:
        self.is_following = False
        """The last two frames had no gap between them."""
        self._rows: Rows = np.zeros(0, ROW)
        self._picture: Picture | None = None
        self._seconds, self._last_id = -math.inf, 0

    def update(self, frame: Frame, result: DensityResult, seconds: float) -> list[Track]:
        """The people in view, and those who are hidden but may come back."""
        assert result.head_rows is not None
        picture, before, elapsed = Picture(frame), self._picture, seconds - self._seconds
        is_same_view = bool(before and before.size == picture.size and elapsed >= 0)
        self._picture, self._seconds = picture, seconds
        self.is_following = is_same_view and elapsed <= MAX_GAP
        rows = self._rows[is_same_view & _are_remembered(self._rows, seconds, elapsed)]
        rows["is_before_gap"] |= not self.is_following

        found = np.concatenate([one for one in (result.head_rows, result.faint_rows) if one is not None])
        surest = np.argsort(-found[:, 3], kind="stable")[:MAX_HEADS]
        heads = new_rows(found[surest], picture, seconds, before if self.is_following else None, elapsed)
        heads["counted"][surest >= len(result.head_rows)] = -math.inf
        cell = picture.size[0] / result.density.shape[1]
        heads["size"] = np.maximum(heads["size"], MIN_CELLS * cell)
        rows = self._confirm(_follow(rows, heads, seconds), seconds)

        is_person, hidden = rows["id"] > 0, seconds - rows["seen"]
        in_view = is_person & (hidden <= FLICKER_SECONDS)
        rows["people"][in_view] = people_of(rows[in_view], result.density, picture.size)
        has_left = ~in_view & _are_leaving(rows, picture.size, hidden)
        tracks = _listed(rows[is_person], hidden[is_person], has_left[is_person])
        rows["previous"][is_person] = rows["place"][is_person]
        self._rows = rows[~(has_left & is_person)]
        return tracks

    def _confirm(self, rows: Rows, seconds: float) -> Rows:
        """Give each track that has proved itself the id of a lost person whom it continues, or a new one."""
        proved = (rows["seen"] - rows["since"] >= CONFIRM_SECONDS - 1e-6) & (rows["mass"] >= CONFIRM_MASS)
        new = np.flatnonzero(proved & (rows["id"] == 0))
        if not len(new):
            return rows
        lost = np.flatnonzero((rows["id"] > 0) & (rows["seen"] < seconds))
        rows["id"][new] = self._last_id + 1 + np.arange(len(new))
        self._last_id += len(new)
        ended, continued = join(rows[lost], rows[new])
        lost, new = lost[ended], new[continued]
        rows["id"][new], rows["since"][new] = rows["id"][lost], rows["since"][lost]
        rows["is_proven"][new] |= rows["is_proven"][lost]
        rows["counted"][new] = np.maximum(rows["counted"][new], rows["counted"][lost])
        # Across a gap someone may keep their waiting time, but their way is not known.
        rows["previous"][new] = rows["previous"][np.where(rows["is_before_gap"][lost], new, lost)]
        return np.delete(rows, lost)


def _follow(rows: Rows, heads: Rows, seconds: float) -> Rows:
    """Move each track to its head. The heads that are left over start tracks."""
    active = np.flatnonzero((seconds - rows["seen"] <= COAST_SECONDS) & ~rows["is_before_gap"])
    ahead = predicted(rows[active], seconds)
    tracks, taken = match(ahead, heads)
    rows[active[tracks]] = corrected(ahead[tracks], heads[taken])
    return np.concatenate([rows, np.delete(heads, taken)], dtype=ROW)


def _are_remembered(rows: Rows, seconds: float, elapsed: float) -> NDArray[np.bool_]:
    memory = np.where(speeds(rows) < 1, STANDING_MEMORY_SECONDS, MEMORY_SECONDS)
    unconfirmed = min(max(TENTATIVE_SECONDS, elapsed), MAX_GAP)  # at least until the next frame
    return np.asarray(seconds - rows["seen"] <= np.where(rows["id"] > 0, memory, unconfirmed))


def _are_leaving(rows: Rows, size: tuple[int, int], hidden: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Those who went out of sight at the picture's edge, heading out."""
    ahead = rows["place"] + rows["velocity"] * np.minimum(hidden, 0.6)
    return np.asarray((ahead.real < 0) | (ahead.real > size[0]) | (ahead.imag < 0) | (ahead.imag > size[1]))


def _listed(rows: Rows, hidden: NDArray[np.float64], has_left: NDArray[np.bool_]) -> list[Track]:
    place, previous = rows["place"], rows["previous"]
    first = (column.tolist() for column in (rows["id"], place.real, place.imag, rows["size"]))
    marks = rows["seen"] - rows["counted"] <= SURE_SECONDS, has_left, rows["is_proven"]
    last = (column.tolist() for column in (rows["since"], hidden, rows["people"], *marks))
    before = zip(previous.real.tolist(), previous.imag.tolist(), strict=True)
    return list(map(Track._make, zip(*first, before, *last, strict=True)))
