import logging
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from edgecount.cli.options import FOLDER, PATH, needs_extra, parse_size, thresholds_option
from edgecount.registry import DEFAULT_MODEL, MODELS
from edgecount_runtime.engines import FORMATS
from edgecount_runtime.model.card import Card, Thresholds
from edgecount_runtime.model.preferences import doubt_about

if TYPE_CHECKING:
    from edgecount_export.exporter import Exported, Failed

Write = Callable[..., Iterator["Exported | Failed"]]
"""`exporter.export`, with its network and card filled in."""

log = logging.getLogger(__name__)


def _name_or_file(ctx: click.Context, param: click.Parameter, value: str | None) -> str | Path | None:
    if value is None or value.lower() in MODELS:
        return value and value.lower()
    if not Path(value).suffix and not Path(value).exists():
        raise click.BadParameter(f"{value!r} is neither an ONNX file nor one of {', '.join(MODELS)}")
    return Path(value)


def _size_or_any(ctx: click.Context, param: click.Parameter, text: str | None) -> object:
    return text if text == "any" else parse_size(ctx, param, text)


@click.command()
@click.option(
    "--model",
    metavar="NAME|FILE",
    callback=_name_or_file,
    help=f"A model's name, or your own ONNX file.  [default: the checkpoint's, or {DEFAULT_MODEL}]",
)
@click.option(
    "--checkpoint", type=PATH, help="From `train`, or a PyTorch state dict.  [default: the shipped one]"
)
@click.option("--format", "formats", type=click.Choice(FORMATS), multiple=True, default=FORMATS)
@click.option("--calibrate", type=PATH, help="A folder of the camera's frames, to add int8 files.")
@thresholds_option(default="the checkpoint's, or 10,20")
@click.option("--out", type=FOLDER, help="[default: exported/ beside the checkpoint, or exported/MODEL]")
@click.option(
    "--task",
    type=click.Choice(["density", "level"]),
    help="This and the options below describe your own file: a counter, or a level classifier.",
)
@click.option("--colour", "--color", type=click.Choice(["rgb", "bgr", "grey"], case_sensitive=False))
@click.option("--pixel-range", type=click.Choice([1, 255]), help="White, before the mean is subtracted.")
@click.option("--mean", metavar="A[,B,C]", help="Subtracted from the pixels, in the order of --colour.")
@click.option("--std", metavar="A[,B,C]", help="The deviation that they are then divided by.")
@click.option(
    "--size", metavar="WxH|any", callback=_size_or_any, help="The input size.  [default: the file's own]"
)
@click.option("--labels", metavar="LEVEL,...", help="Each class's level, in order, such as high,low,medium.")
@click.option("--output", metavar="NAME", help="Which output is the answer, if there are several.")
@click.option("--count-scale", type=float, help="What one person adds to the output.  [default: 1]")
@click.option("--example", type=PATH, help="A picture on which to check the description.")
@click.option("--expected", metavar="A[,B,...]", help="Your own code's count or probabilities for it.")
@click.option("--name", help="Of the model and its files.  [default: the file's]")
def export(
    model: str | Path | None,
    checkpoint: Path | None,
    formats: tuple[str, ...],
    calibrate: Path | None,
    thresholds: Thresholds | None,
    out: Path | None,
    **description: Any,
) -> None:
    """Write ONNX and MNN files, each verified against the original."""
    if isinstance(model, Path):
        if checkpoint:
            raise click.UsageError("--checkpoint goes with a model's name, not with an ONNX file")
        write, card = _from_onnx(model, description | {"thresholds": thresholds})
    elif given := [key for key, value in description.items() if value is not None]:
        raise click.UsageError(f"--{given[0].replace('_', '-')} describes your own file: --model FILE.onnx")
    else:
        write, card = _from_checkpoint(model, checkpoint, thresholds)

    from edgecount_export.frames import read_calibration

    calibration = read_calibration(calibrate, card) if calibrate else None
    out = out or (checkpoint.parent / "exported" if checkpoint else Path("exported", card.name))
    out.mkdir(parents=True, exist_ok=True)
    costs = card.parameters / 1e6, card.macs / 1e9, card.input.width, card.input.height
    log.info("exporting %s: %.3f M parameters, %.3f GMACs at %d×%d", card.name, *costs)
    sys.exit(0 if _report(write(out, formats, calibration), out) else 1)


def _from_onnx(path: Path, description: dict[str, Any]) -> tuple[Write, Card]:
    with needs_extra("onnx"):
        from edgecount_export.exporter import write_files
        from edgecount_export.foreign.described import prepare

    source, card = prepare(path, description)
    return partial(write_files, source, card), card


def _from_checkpoint(
    name: str | None, path: Path | None, thresholds: Thresholds | None
) -> tuple[Write, Card]:
    with needs_extra("train"):
        from edgecount.checkpoint import default_model, load_model
        from edgecount_export import exporter

    if path or thresholds:
        network, card = load_model(path or MODELS[name or DEFAULT_MODEL].checkpoint, name, thresholds)
    else:
        network, card = default_model(name or DEFAULT_MODEL)
    if not card.trained:
        log.warning(
            "%s has no shipped weights: these files get random ones, and serve only `bench`", card.name
        )
    return partial(exporter.export, network, card), card


def _report(files: Iterator["Exported | Failed"], out: Path) -> bool:
    """Show each file as it comes. Return whether all were written."""
    from edgecount_export import exporter

    kept = failed = 0
    for file in files:
        if isinstance(file, exporter.Failed):
            log.error("%s not written: %s", file.path, file.reason)
            failed += 1
            continue
        if not kept:
            # At once: a folder that mixes two models does not load, and the export may be interrupted.
            for path in exporter.remove_outdated(file.card, out):
                log.info("removed %s, an export of other weights or settings", path)
            size = "at {}×{}".format(*file.timed_size)
            click.echo(f"{'size':>9}  {size:>10}  {'error against the original':<40}  file")
        kept += 1
        error = f"{file.check.measure} {file.error:.2g} (limit {file.check.limit:g})"
        click.echo(f"{file.size / 1e6:6.2f} MB  {file.latency_ms:7.2f} ms  {error:<40}  {file.path}")
        if doubt := doubt_about(file.card):
            log.info("auto will not pick %s: %s; --precision int8 uses it", file.path.name, doubt)
    if failed and kept:
        log.info("the files that were written have passed their checks, and can be used")
    return not failed
