import logging
import sys
from pathlib import Path

import click

from edgecount.cli.options import FOLDER, MODEL_NAME, PATH, needs_extra, thresholds_option
from edgecount.registry import DEFAULT_MODEL, MODELS
from edgecount_runtime.engines import FORMATS
from edgecount_runtime.model.card import Thresholds

log = logging.getLogger(__name__)


@click.command()
@click.option("--model", "name", type=MODEL_NAME, help=f"[default: the checkpoint's, or {DEFAULT_MODEL}]")
@click.option(
    "--checkpoint", type=PATH, help="From `train`, or a PyTorch state dict.  [default: the shipped one]"
)
@click.option("--format", "formats", type=click.Choice(FORMATS), multiple=True, default=FORMATS)
@click.option("--calibrate", type=PATH, help="A folder of the camera's frames, to add int8 files.")
@thresholds_option(default="the checkpoint's")
@click.option("--out", type=FOLDER, help="[default: exported/ beside the checkpoint, or exported/MODEL]")
def export(
    name: str | None,
    checkpoint: Path | None,
    formats: tuple[str, ...],
    calibrate: Path | None,
    thresholds: Thresholds | None,
    out: Path | None,
) -> None:
    """Write ONNX and MNN files, each verified against PyTorch."""
    with needs_extra("train"):
        from edgecount.checkpoint import default_model, load_model
        from edgecount_export import exporter
        from edgecount_export.frames import read_calibration

    if checkpoint or thresholds:
        network, card = load_model(checkpoint or MODELS[name or DEFAULT_MODEL].checkpoint, name, thresholds)
    else:
        network, card = default_model(name or DEFAULT_MODEL)
    if not card.trained:
        log.warning(
            "%s has no shipped weights: these files get random ones, and serve only `bench`", card.name
        )
    calibration = read_calibration(calibrate, card) if calibrate else None
    out = out or (checkpoint.parent / "exported" if checkpoint else MODELS[card.name].exported)
    out.mkdir(parents=True, exist_ok=True)
    costs = card.parameters / 1e6, card.macs / 1e9, card.input.width, card.input.height
    log.info("exporting %s: %.3f M parameters, %.3f GMACs at %d×%d", card.name, *costs)
    kept = failed = 0
    for file in exporter.export(network, card, out, formats, calibration):
        if isinstance(file, exporter.Failed):
            log.error("%s not written: %s", file.path, file.reason)
            failed += 1
            continue
        if not kept:
            # At once: a folder that mixes two models does not load, and the export may be interrupted.
            for path in exporter.remove_outdated(card, out):
                log.info("removed %s, an export of other weights or thresholds", path)
            click.echo(
                f"{'size':>9}  {'at {}×{}'.format(*file.timed_size):>10}  {'error against PyTorch':<40}  file"
            )
        kept += 1
        error = f"{file.check.measure} {file.error:.2g} (limit {file.check.limit:g})"
        click.echo(f"{file.size / 1e6:6.2f} MB  {file.latency_ms:7.2f} ms  {error:<40}  {file.path}")
    if failed and kept:
        log.info("the files that were written have passed their checks, and can be used")
    sys.exit(1 if failed else 0)
