import importlib
import re
import sys
from pathlib import Path
from typing import Any

import click

from edgecount.cli.options import FOLDER, PATH, needs_extra
from edgecount_bench.meters import KINDS
from edgecount_runtime.hardware.cores import CORE_SETS


def _check_meter(ctx: click.Context, param: click.Parameter, spec: str) -> str:
    kind, _, argument = spec.partition(":")
    if kind not in ("auto", "none", "csv", *KINDS) or (kind in ("csv", "command") and not argument):
        raise click.BadParameter(f"must be {param.metavar}")
    return spec


def _parse_size(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"([1-9]\d{0,3})[x×]([1-9]\d{0,3})", text.lower())):
        raise click.BadParameter(f"{text!r} is not a width and a height, such as 640x480")
    return int(found[1]), int(found[2])


@click.command()
@click.option("--device", type=click.Choice(["host", "rk3399", "cuda"]), default="host")
@click.option("--table", type=click.Choice(["speed", "resolutions", "networks"]), help="[default: speed]")
@click.option(
    "--model", "models", multiple=True, help="A name, or an exported file or folder.  [default: by table]"
)
@click.option("--ssh", metavar="USER@HOST", help="Measure on that machine.")
@click.option("--ssh-option", "ssh_options", metavar="KEY=VALUE", multiple=True, help="As for `ssh -o`.")
@click.option("--remote-command", default="edgecount", help="What starts edgecount on that machine.")
@click.option("--data", type=PATH, help="A labelled folder: time its test frames, and score each pipeline.")
@click.option(
    "--input", "inputs", type=PATH, help="An image, a folder or a video.  [default: generated frames]"
)
@click.option("--size", metavar="WxH", callback=_parse_size, help="Of the pictures.  [default: by table]")
@click.option(
    "--pictures",
    type=click.IntRange(1, 1000),
    help="Take so many, where a frame's cost depends on what it shows.  [default: a few]",
)
@click.option(
    "--cores",
    type=click.Choice(CORE_SETS),
    multiple=True,
    help="[default: one; each with --save; on an RK3399, each or big]",
)
@click.option("--seconds", type=click.FloatRange(0.01, 3600), default=2.0, help="For each case.")
@click.option(
    "--meter",
    metavar="auto|none|hwmon[:PATH]|power_supply[:NAME]|rapl|nvml[:GPU]|command:COMMAND|csv:FILE",
    default="auto",
    callback=_check_meter,
)
@click.option(
    "--save", is_flag=True, help="Have `auto` use each model's fastest set-up on the measured device."
)
@click.option(
    "--from", "stored", type=PATH, help="Measure nothing: make the tables of this results.json again."
)
@click.option("--out", type=FOLDER, help="[default: runs/bench/DEVICE-TABLE]")
def bench(stored: Path | None, out: Path | None, **choices: Any) -> None:
    """Measure latency, memory and energy."""
    from edgecount.benchmarking.session import Choices, finish, run
    from edgecount_bench.report import RESULTS_FILE, markdown
    from edgecount_bench.schema import read_results

    wanted = Choices(**choices)
    if wanted.data and wanted.inputs:
        raise click.UsageError("give --data or --input, not both")
    if wanted.device == "cuda" and (wanted.ssh or wanted.save):
        raise click.UsageError("--device cuda goes with neither --ssh nor --save")
    if wanted.save and wanted.table not in (None, "speed"):
        raise click.UsageError("--save needs the speed table, which tries every engine and precision")
    if stored and stored.name != RESULTS_FILE and not out:
        raise click.UsageError(f"give --out, or the {RESULTS_FILE} beside {stored.name} would be replaced")
    if stored:
        results = read_results(stored)
        finish(results, wanted.meter, out or stored.parent)
        outcomes = [results]
    else:
        if wanted.data:
            with needs_extra("eval"):
                importlib.import_module("edgecount.data")
        with needs_extra("train"):
            outcomes = run(wanted, out)
    click.echo("\n".join(map(markdown, outcomes)), nl=False)
    sys.exit(1 if any(results.failed for results in outcomes) else 0)


@click.command("bench-serve", hidden=True)
def bench_serve() -> None:
    """The far side of `bench --ssh`."""
    import tempfile

    import msgspec

    from edgecount.benchmarking.running import run_here
    from edgecount_bench.remote import receive

    with tempfile.TemporaryDirectory() as folder:
        for results in run_here(receive(sys.stdin.buffer, Path(folder)), Path(folder)):
            click.echo(msgspec.json.encode(results))
