"""Days in a site's time zone, which is the machine's where it is None. They last 23 to 25 hours."""

from datetime import date, datetime, time, tzinfo


def time_zone(name: str | None) -> tzinfo | None:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError  # not at every command's start

    try:
        return None if name is None else ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f"time_zone: {name!r} is not a name such as 'Europe/Berlin'") from None


def day_of(timestamp: float, zone: tzinfo | None) -> date:
    return datetime.fromtimestamp(timestamp, zone).date()


def start_of(day: date, zone: tzinfo | None) -> int:
    """In seconds since 1970."""
    return int(datetime.combine(day, time(), zone).timestamp())


def local_time(timestamp: float, zone: tzinfo | None) -> datetime:
    """With its offset from UTC."""
    return datetime.fromtimestamp(timestamp, zone).astimezone(zone)
