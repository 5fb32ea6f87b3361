import importlib
import sys
from pathlib import Path
from typing import Any

import click

from edgecount.cli.options import FOLDER, needs_extra, parse_size
from edgecount_bench.energy.meters import KINDS
from edgecount_runtime.errors import InputError
from edgecount_runtime.hardware.cores import CORE_SETS
from edgecount_runtime.media.address import is_live, public_name


def _check_meter(ctx: click.Context, param: click.Parameter, spec: str) -> str:
    kind, _, argument = spec.partition(":")
    if kind not in ("auto", "none", "csv", *KINDS) or (kind in ("csv", "command") and not argument):
        raise click.BadParameter(f"must be {param.metavar}")
    return spec


def _check_path(ctx: click.Context, param: click.Parameter, text: str | None) -> Path | None:
    """Refuse an address here, so that it can reach no message or report as a path."""
    if text is None:
        return None
    if is_live(text):
        raise InputError(
            public_name(text), "is live, and bench needs the same frames for each case; record a clip"
        )
    try:
        Path(text).stat()
    except OSError as error:
        raise InputError(public_name(text), error) from None
    return Path(text)


def _check_paths(ctx: click.Context, param: click.Parameter, texts: tuple[str, ...]) -> list[Path | None]:
    return [_check_path(ctx, param, text) for text in texts]


def _check_target(ctx: click.Context, param: click.Parameter, target: str | None) -> str | None:
    if target and ":" in target.removeprefix("ssh://").rpartition("@")[0]:
        raise click.BadParameter("takes no password; use a key, or let ssh ask for it")
    return target


@click.command()
@click.option("--device", type=click.Choice(["host", "rk3399", "cuda"]), default="host")
@click.option("--table", type=click.Choice(["speed", "resolutions", "networks"]), help="[default: speed]")
@click.option(
    "--model",
    "models",
    multiple=True,
    help="A name, an exported file or folder, or any ONNX file.  [default: by table]",
)
@click.option(
    "--config", metavar="PATH", callback=_check_path, help="A site file: say whether its cameras fit."
)
@click.option("--ssh", metavar="USER@HOST", callback=_check_target, help="Measure on that machine.")
@click.option("--ssh-option", "ssh_options", metavar="KEY=VALUE", multiple=True, help="As for `ssh -o`.")
@click.option("--remote-command", default="edgecount", help="What starts edgecount on that machine.")
@click.option(
    "--data",
    metavar="PATH",
    callback=_check_path,
    help="A labelled folder: time its test frames, and score each pipeline.",
)
@click.option(
    "--input",
    "inputs",
    metavar="PATH",
    callback=_check_path,
    help="An image, a folder or a video.  [default: generated frames]",
)
@click.option("--size", metavar="WxH", callback=parse_size, help="Of the pictures.  [default: by table]")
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
    "--from",
    "stored",
    metavar="PATH",
    multiple=True,
    callback=_check_paths,
    help="Measure nothing: make the tables of this results.json again, or of several as one.",
)
@click.option("--out", type=FOLDER, help="[default: runs/bench/DEVICE-TABLE]")
def bench(stored: list[Path], out: Path | None, **choices: Any) -> None:
    """Measure latency, memory and energy, or estimate them for an RK3399."""
    from edgecount.benchmarking.choices import Choices
    from edgecount.benchmarking.session import run
    from edgecount.benchmarking.variants import is_foreign
    from edgecount_bench.report.files import RESULTS_FILE, markdown
    from edgecount_bench.session import read_stored, write_report

    wanted = Choices(**choices)
    if conflict := wanted.conflict():
        raise click.UsageError(conflict)
    if stored and (len(stored) > 1 or stored[0].name != RESULTS_FILE) and not out:
        raise click.UsageError(f"give --out, or the {RESULTS_FILE} in {stored[0].parent} would be replaced")
    if stored:
        results = read_stored(stored)
        write_report(results, wanted.meter, out or stored[0].parent)
        outcomes = [results]
    else:
        if wanted.data:
            with needs_extra("eval"):
                importlib.import_module("edgecount.data")
        if any(map(is_foreign, wanted.models)):
            with needs_extra("onnx"):
                importlib.import_module("edgecount_export.foreign.as_is")
        with needs_extra("train"):
            outcomes = run(wanted, out)
    click.echo("\n".join(map(markdown, outcomes)), nl=False)
    sys.exit(1 if any(results.failed for results in outcomes) else 0)


@click.command("bench-serve", hidden=True)
def bench_serve() -> None:
    """The remote end of `bench --ssh`."""
    import tempfile

    import msgspec

    from edgecount_bench.runners.local import run_here
    from edgecount_bench.runners.remote import receive

    with tempfile.TemporaryDirectory() as folder:
        for results in run_here(receive(sys.stdin.buffer, Path(folder)), Path(folder)):
            click.echo(msgspec.json.encode(results))
