import math
import re
import sys
import time
from datetime import date, datetime, timedelta, tzinfo
from pathlib import Path

import click

from edgecount.cli.options import PATH
from edgecount_runtime.analytics.days import day_of, start_of, time_zone
from edgecount_runtime.errors import InputError

_UNITS = {"m": 60, "min": 60, "minute": 60, "h": 3600, "hour": 3600, "d": 86_400, "day": 86_400}
_LAST_YEAR = 2200


def _length(text: str) -> int | None:
    """The seconds in `15m`, `1h` or `day`."""
    found = re.fullmatch(r"([1-9]\d{0,3})? ?([a-z]+?)s?", text.lower())
    return int(found[1] or 1) * _UNITS[found[2]] if found and found[2] in _UNITS else None


def _parse_every(ctx: click.Context, param: click.Parameter, text: str) -> int | None:
    if text == "all":
        return None
    if not (seconds := _length(text)) or (seconds > _UNITS["d"] and seconds % _UNITS["d"]):
        raise click.BadParameter("must be minutes or hours within a day, whole days or all: 15m, 1h, 7d")
    return seconds


def _moment(option: str, text: str, zone: tzinfo | None, now: float) -> float:
    """A day stands for its start in --from, and for its end in --to."""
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
        raise click.BadParameter(f"{text!r} is not like {forms}", param_hint=option) from None
    if len(text) <= len(str(date.min)):
        return start_of(moment.date() + timedelta(option == "--to"), zone)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


@click.command()
@click.option("--config", type=PATH, help="The site whose history it is.  [default: that of `watch SOURCE`]")
@click.option("--file", type=PATH, help="The history's own file.")
@click.option(
    "--from", "since", metavar="T", help="A day, a time, or a time ago such as 7d.  [default: today]"
)
@click.option("--to", "until", metavar="T", default="now", help="The same. A day is included whole.")
@click.option("--every", default="1h", callback=_parse_every, help="Such as 1m, 15m, 1h, 1d or all.")
@click.option("--events", is_flag=True, help="List the alerts and their all-clears instead.")
@click.option("--format", "output", type=click.Choice(["table", "csv", "jsonl"]), default="table")
def history(
    config: Path | None,
    file: Path | None,
    since: str | None,
    until: str,
    every: int | None,
    events: bool,
    output: str,
) -> None:
    """Show what `watch` counted: each zone's mean and peak, and each line's crossings."""
    from edgecount_runtime.live.site import SiteHistory, read_tables
    from edgecount_runtime.outputs.history import report
    from edgecount_runtime.outputs.history.store import MINUTE, open_store

    site, now = read_tables(config, SiteHistory) if config else SiteHistory(), time.time()
    with open_store(path := file or site.history.path(config)) as store:
        try:
            zone = time_zone(site.time_zone if config else store.time_zone)
        except ValueError as error:
            raise InputError(path, error) from None
        last = _moment("--to", until, zone, now)
        first = _moment("--from", since, zone, now) if since else start_of(day_of(last - 1, zone), zone)
        if first >= last:
            raise click.UsageError("--from must be before --to.")
        start, end = math.floor(first / MINUTE) * MINUTE, math.ceil(last / MINUTE) * MINUTE
        if events:
            report.PRINTERS[output](
                sys.stdout, report.EVENT_COLUMNS, report.event_rows(store, start, end, zone)
            )
            return
        # Days before the history began, or yet to come, are not gaps in it.
        oldest, newest = store.span() or (end, start)
        start, end = max(start, start_of(day_of(oldest, zone), zone)), min(end, max(newest, math.ceil(now)))
        rows = report.tally_rows(store, report.periods(start, end, every, zone), zone)
        report.PRINTERS[output](sys.stdout, report.COLUMNS, rows)
        if start >= end or not store.series():
            click.echo(f"{path}: has no counts for that time", err=True)
