import logging
import math
import shlex
from pathlib import Path

import click

from edgecount.cli.options import FOLDER, MODEL_NAME, PATH, needs_extra, thresholds_option
from edgecount.registry import DEFAULT_MODEL, MODELS
from edgecount_runtime.card import Thresholds

log = logging.getLogger(__name__)


@click.command()
@click.option("--model", "name", type=MODEL_NAME, default=DEFAULT_MODEL)
@click.option(
    "--data", type=PATH, multiple=True, required=True, help="A labelled folder; several train together."
)
@click.argument("more_data", metavar="[DIR]...", type=PATH, nargs=-1)
@click.option("--init", help="Start from a shipped model's weights, or from a checkpoint.")
@thresholds_option(default="10,20")
@click.option("--epochs", type=click.IntRange(1), default=30)
@click.option("--batch-size", type=click.IntRange(2), default=16, help="Over all processes.")
@click.option(
    "--learning-rate",
    type=click.FloatRange(0, 1, min_open=True),
    help="[default: 0.015, or 0.004 with --init]",
)
@click.option(
    "--augment", type=click.FloatRange(0, 1), default=1.0, help="How far zoom, tilt and colour vary."
)
@click.option(
    "--freeze-norms", type=click.FloatRange(0, 1), default=0.3, help="The last share of the epochs."
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0)
@click.option("--out", type=FOLDER, help="[default: runs/MODEL]")
def train(
    name: str,
    data: tuple[Path, ...],
    more_data: tuple[Path, ...],
    init: str | None,
    thresholds: Thresholds | None,
    epochs: int,
    batch_size: int,
    learning_rate: float | None,
    augment: float,
    freeze_norms: float,
    seed: int,
    out: Path | None,
) -> None:
    """Train a model. The same command again resumes a run that was stopped."""
    if math.isnan(augment + freeze_norms + (learning_rate or 0)):
        raise click.UsageError("--learning-rate, --augment and --freeze-norms must be numbers")
    with needs_extra("train"):
        from edgecount.data import open_data
        from edgecount.training import run
        from edgecount.training.trainer import Schedule

    checkpoint = run.train(
        MODELS[name],
        [open_data(root) for root in dict.fromkeys(data + more_data)],
        Schedule(
            epochs, batch_size, learning_rate or (0.004 if init else 0.015), seed, augment, freeze_norms
        ),
        out or Path("runs", name),
        (MODELS[init].checkpoint if init in MODELS else Path(init)) if init else None,
        thresholds,
    )
    if checkpoint:
        click.echo(checkpoint)
        log.info("next: edgecount export --checkpoint %s", shlex.quote(str(checkpoint)))
