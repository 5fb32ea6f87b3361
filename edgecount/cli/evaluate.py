import json
import logging
import sys
from pathlib import Path
from typing import Any

import click

import edgecount
from edgecount.cli.options import FOLDER, PATH, fold_option, loading_options, needs_extra
from edgecount_runtime.errors import InputError
from edgecount_runtime.files import write_file
from edgecount_runtime.results import RESULT_OF_TASK

log = logging.getLogger(__name__)


@click.command("eval")
@loading_options
@click.option("--data", "root", type=PATH, required=True, help="A labelled folder; its layout is recognised.")
@click.option(
    "--split",
    type=click.Choice(["test", "validation", "all"]),
    help="[default: test, or else all; less the frames that the model has learnt]",
)
@fold_option
@click.option("--format", "output", type=click.Choice(["table", "json"]), default="table")
@click.option("--out", type=FOLDER, help="Write eval.json, the plots and a sheet of labelled frames here.")
def evaluate(
    root: Path, split: str | None, fold: int | None, output: str, out: Path | None, **loading: Any
) -> None:
    """Score an exported model on labelled frames."""
    with needs_extra("eval"):
        from edgecount import evaluation
        from edgecount.data import open_data, overview

    model = edgecount.load(**loading)
    whole = open_data(root).fold(fold)
    data, chosen, samples, learnt = whole.frames_to_score(model.card, split)
    if not samples:
        raise InputError(
            root, "is scored only on labelled scenes in test/" if data.crops else f"has no {chosen} frames"
        )
    overview.show([data], out)
    if learnt and split:
        log.warning("the model has learnt %d of these %d frames, which flatters it", learnt, len(samples))
    elif learnt:
        log.info("left out %d frames that the model has learnt", learnt)
    with click.progressbar(samples, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        scores, failures = evaluation.evaluate(model, samples, bar.update)
    for failure in failures:
        log.error("%s", failure)

    card = model.card
    fields = {"model": card.name, "engine": model.engine, "precision": card.precision, "data": data.title}
    has_levels = RESULT_OF_TASK[card.task].has_level
    thresholds = {"thresholds": card.thresholds} if has_levels else {}
    report = json.dumps(fields | {"split": chosen} | thresholds | scores.fields() | {"failed": len(failures)})
    if output == "json":
        click.echo(report)
    else:
        levels = f"; {card.ranges}" if has_levels else ""
        click.echo(f"{card.name} ({model.engine}, {card.precision}) on {data.title}, {chosen} frames{levels}")
        click.echo(scores.table())
    if out:
        write_file(out / "eval.json", report.encode())
        log.info("wrote %s", " and ".join(map(str, scores.plot(out))))
    sys.exit(1 if failures else 0)
