import logging
import math
import shlex
import sys
from pathlib import Path
from typing import Any

import click

from edgecount.cli.options import FOLDER, PATH, capture_options, needs_extra
from edgecount.registry import DEFAULT_MODEL, MODELS
from edgecount_runtime.media.capture import Capture

log = logging.getLogger(__name__)


@click.command()
@click.argument("sources", metavar="SOURCE...", nargs=-1)
@click.option("--out", type=FOLDER, default="runs/adapted", help="The board's files go to its exported/.")
@click.option("--review", is_flag=True, help="Correct the proposed heads on a local page, before training.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Of that page; 0 takes a free one.")
@click.option(
    "--minutes", type=click.FloatRange(0, 10_080, min_open=True), default=5, help="To record a live camera."
)
@click.option(
    "--backbone", type=PATH, help="A copy of the teacher's backbone, so that nothing is downloaded."
)
@click.option("--init", type=PATH, help="A litecount checkpoint to start from.  [default: the shipped one]")
@click.option("--frames", type=click.IntRange(4, 240), default=72, help="The most that the teacher labels.")
@click.option("--epochs", type=click.IntRange(1, 1000), default=8)
@capture_options
def adapt(
    sources: tuple[str, ...],
    out: Path,
    review: bool,
    port: int,
    init: Path | None,
    capture: dict[str, Any],
    **options: Any,
) -> None:
    """Fit the counter to one camera, with no labels: from recordings, folders of frames or the live camera.

    The same command again resumes a run that was stopped, and SOURCE may then be left out.
    """
    if math.isnan(options["minutes"]):
        raise click.BadParameter("must be a number", param_hint="--minutes")
    if not sources and not out.is_dir():
        raise click.UsageError("name a SOURCE, or the --out of a run to carry on with")
    with needs_extra("train"):
        from edgecount.adapting import run
        from edgecount.adapting.folder import Folder

    folder = Folder(out)
    findings, faults = run.adapt(
        sources,
        folder,
        run.Options(
            init=init or MODELS[DEFAULT_MODEL].checkpoint,
            capture=Capture(**capture),
            review_port=port if review else None,
            **options,
        ),
    )
    click.echo("\n".join([*findings, f"report: {folder.report}", f"files: {folder.exported}"]))
    log.info("next: edgecount watch CAMERA --model %s", shlex.quote(str(folder.exported)))
    sys.exit(int(faults > 0))
