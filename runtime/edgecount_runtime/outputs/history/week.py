"""A usual week: each hour of each weekday, averaged over a time."""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from typing import Any

import numpy as np

from edgecount_runtime.analytics.days import local_time
from edgecount_runtime.analytics.tally import Series
from edgecount_runtime.outputs.history.store import HOUR, Period, Store
from edgecount_runtime.outputs.history.sums import Sums

_MIN_KNOWN = 60
"""Seconds. Less says too little about a whole hour."""


def usual_week(
    store: Store, series: Mapping[int, Series], hours: Sequence[Period], zone: tzinfo | None
) -> list[dict[str, Any]]:
    """For each zone its mean count, and for each line its crossings in an hour, from Monday on.

    Both are of the time that was counted, so an outage lowers neither.
    """
    starts = (local_time(start, zone) for start, _ in hours)
    cells = np.array([24 * start.weekday() + start.hour for start in starts], np.intp)
    sums = store.sums(hours, list(series))
    groups = (cells[:, None] + 7 * 24 * np.arange(len(series))).ravel()
    is_counted = ~np.isnan(sums.known)
    week = Sums(*(field[is_counted] for field in sums)).add_up(groups[is_counted], 7 * 24 * len(series))
    known = np.where(week.known >= _MIN_KNOWN, week.known, np.nan)
    grids = {"mean": week.person_seconds, "in": HOUR * week.entered, "out": HOUR * week.exited}
    grids = {key: (total / known).round(2).reshape(-1, 7, 24) for key, total in grids.items()}
    return [
        one._asdict()
        | {key: grids[key][at].tolist() for key in (["mean"] if one.kind == "zone" else ["in", "out"])}
        for at, one in enumerate(series.values())
    ]
