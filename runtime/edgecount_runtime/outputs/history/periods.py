"""The times that a user asks a history about. A mistake raises `ValueError`, which starts with its key."""

import math
import re
from collections.abc import Iterator
from datetime import date, datetime, timedelta, tzinfo

from edgecount_runtime.analytics.days import day_of, start_of
from edgecount_runtime.outputs.history.store import DAY, HOUR, MINUTE, Period, Store

_UNITS = {"m": MINUTE, "min": MINUTE, "minute": MINUTE, "h": HOUR, "hour": HOUR, "d": DAY, "day": DAY}
_LAST_YEAR = 2200


def parse_every(text: str) -> int | None:
    """A period's seconds, or None for `all`."""
    if text == "all":
        return None
    if not (seconds := _length(text)) or (seconds > DAY and seconds % DAY):
        raise ValueError("every: must be minutes or hours within a day, whole days or all: 15m, 1h, 7d")
    return seconds


def parse_range(since: str | None, until: str, zone: tzinfo | None, now: float) -> Period:
    """In whole minutes. With no `since`, it starts with its last day."""
    last = _moment("to", until, zone, now)
    first = _moment("from", since, zone, now) if since else start_of(day_of(last - 1, zone), zone)
    if first >= last:
        raise ValueError("from: must be before the end")
    return math.floor(first / MINUTE) * MINUTE, math.ceil(last / MINUTE) * MINUTE


def recorded_part(store: Store, start: int, end: int, zone: tzinfo | None, now: float) -> Period:
    """Days before the history began, or yet to come, are not gaps in it."""
    oldest, newest = store.span() or (end, start)
    return max(start, start_of(day_of(oldest, zone), zone)), min(end, max(newest, math.ceil(now)))


def periods(start: int, end: int, every: int | None, zone: tzinfo | None) -> Iterator[Period]:
    """Cut a time into periods of `every` seconds, which are counted from each midnight; None gives one.

    Whole days are the calendar's. The first and last periods may be cut short.
    """
    day = day_of(start, zone)
    while start < end:
        following = day + timedelta(max(1, (every or 0) // DAY))
        midnight, next_midnight = start_of(day, zone), start_of(following, zone)
        ends = range(midnight, next_midnight, every) if every and every < DAY else ()
        for stop in (*ends, next_midnight) if every else (end,):
            if start < (stop := min(stop, end)):
                yield start, stop
                start = stop
        day = following


def _length(text: str) -> int | None:
    """The seconds in `15m`, `1h` or `day`."""
    found = re.fullmatch(r"([1-9]\d{0,3})? ?([a-z]+?)s?", text.lower())
    return int(found[1] or 1) * _UNITS[found[2]] if found and found[2] in _UNITS else None


def _moment(key: str, text: str, zone: tzinfo | None, now: float) -> float:
    """A day stands for its start in `from`, and for its end in `to`."""
    if text == "now":
        return now
    if seconds := _length(text):
        return now - seconds
    today = day_of(now, zone)
    days = {"today": today, "yesterday": today - timedelta(1)}
    try:
        moment = datetime.fromisoformat(str(days.get(text, text)))
        if not 1970 <= moment.year <= _LAST_YEAR:
            raise ValueError
    except ValueError:
        forms = "2027-03-28, '2027-03-28 14:30', today, yesterday, now, or a time ago such as 7d"
        raise ValueError(f"{key}: {text!r} is not like {forms}") from None
    if len(text) <= len(str(date.min)):
        return start_of(moment.date() + timedelta(key == "to"), zone)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
