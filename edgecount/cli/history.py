import sys
import time
from pathlib import Path

import click

from edgecount.cli.options import PATH
from edgecount_runtime.analytics.days import time_zone
from edgecount_runtime.errors import InputError


@click.command()
@click.option("--config", type=PATH, help="The site whose history it is.  [default: that of `watch SOURCE`]")
@click.option("--file", type=PATH, help="The history's own file.")
@click.option(
    "--from", "since", metavar="T", help="A day, a time, or a time ago such as 7d.  [default: today]"
)
@click.option("--to", "until", metavar="T", default="now", help="The same. A day is included whole.")
@click.option("--every", default="1h", help="Such as 1m, 15m, 1h, 1d or all.")
@click.option("--events", is_flag=True, help="List the alerts and their all-clears instead.")
@click.option("--format", "output", type=click.Choice(["table", "csv", "jsonl"]), default="table")
def history(
    config: Path | None,
    file: Path | None,
    since: str | None,
    until: str,
    every: str,
    events: bool,
    output: str,
) -> None:
    """Show what `watch` counted: each zone's mean and peak, and each line's crossings."""
    from edgecount_runtime.live.site import SiteHistory, read_tables
    from edgecount_runtime.outputs.history import periods, report
    from edgecount_runtime.outputs.history.store import open_store

    site, now = read_tables(config, SiteHistory) if config else SiteHistory(), time.time()
    with open_store(path := file or site.history.path(config)) as store:
        try:
            zone = time_zone(site.time_zone if config else store.time_zone)
        except ValueError as error:
            raise InputError(path, error) from None
        try:
            length, (start, end) = periods.parse_every(every), periods.parse_range(since, until, zone, now)
        except ValueError as error:
            raise click.UsageError(f"--{error}") from None
        show = report.PRINTERS[output]
        if events:
            show(sys.stdout, report.EVENT_COLUMNS, report.event_blocks(store.events(start, end), zone))
            return
        start, end = periods.recorded_part(store, start, end, zone, now)
        spans = periods.periods(start, end, length, zone)
        show(sys.stdout, report.COLUMNS, report.tally_blocks(store, store.series(), spans, zone))
        if start >= end or not store.series():
            click.echo(f"{path}: has no counts for that time", err=True)
