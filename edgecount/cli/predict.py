import logging
import sys
from pathlib import Path
from typing import Any

import click
import cv2

import edgecount
from edgecount.cli.options import FOLDER, capture_options, loading_options
from edgecount_runtime.batch import predict_all
from edgecount_runtime.errors import OptionError
from edgecount_runtime.media.capture import FULL_PASS_EVERY, Capture
from edgecount_runtime.outputs.records import SINKS

log = logging.getLogger(__name__)


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@loading_options
@click.option("--format", "output", type=click.Choice(list(SINKS)), default="table")
@click.option("--draw", type=FOLDER, help="Write annotated images and videos here.")
@click.option("--heads", is_flag=True, help="Also give each head's place, in JSON Lines and CSV.")
@capture_options
@click.option(
    "--full-pass-every",
    metavar="SECONDS",
    type=click.IntRange(0, 86_400),
    default=int(FULL_PASS_EVERY),
    help="In between, only what has changed in a video is counted. With 0, every frame is counted whole.",
)
def predict(
    sources: tuple[str, ...],
    output: str,
    draw: Path | None,
    heads: bool,
    capture: dict[str, Any],
    full_pass_every: int,
    **loading: Any,
) -> None:
    """Run a model on images, folders, video files, cameras and stream URLs."""
    if draw and any(source and Path(source).resolve() == draw.resolve() for source in sources):
        raise click.UsageError("--draw needs a folder of its own, or the next run would count the drawings")
    model = edgecount.load(**loading)
    if heads and not model.card.input.finds_heads:
        raise OptionError(
            model.card.name, "gives no heads; leave out --heads, or use a counter that finds them"
        )
    cv2.setNumThreads(model.threads)
    write = SINKS[output](sys.stdout, model.card, heads)
    failed = False
    for record in predict_all(model, sources, Capture(**capture, full_pass_every=full_pass_every), draw):
        write(record)
        if record.error:
            log.error("%s", record.error)
            failed = True
    sys.exit(int(failed))
