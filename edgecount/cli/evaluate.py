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
    help="[default: test; without one, validation for a model trained on this data, else all]",
)
@fold_option
@click.option("--format", "output", type=click.Choice(["table", "json"]), default="table")
@click.option("--out", type=FOLDER, help="Write the plots and eval.json here.")
def evaluate(
    root: Path, split: str | None, fold: int | None, output: str, out: Path | None, **loading: Any
) -> None:
    """Score an exported model on labelled frames."""
    with needs_extra("eval"):
        from edgecount import evaluation
        from edgecount.data import open_data

    model = edgecount.load(**loading)
    data = open_data(root).fold(fold).as_learnt_by(model.card)
    trained_here = data.description in model.card.trained_on
    # Frames that a model has learnt would flatter it.
    if not (split or data.test or trained_here) and data.shares_name_with_one_of(model.card):
        raise InputError(
            root,
            "has changed since a folder of this name trained the model, so learnt frames may flatter it; "
            "put new frames in its test/, or add --split all",
        )
    split = split or ("test" if data.test else "validation" if trained_here else "all")
    if not (samples := data.split(split)):
        raise InputError(
            root, "is scored only on labelled scenes in test/" if data.crops else f"has no {split} frames"
        )
    with click.progressbar(samples, file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        scores, failures = evaluation.evaluate(model, samples, bar.update)
    for failure in failures:
        log.error("%s", failure)

    card = model.card
    fields = {"model": card.name, "engine": model.engine, "precision": card.precision, "data": data.name}
    has_levels = RESULT_OF_TASK[card.task].has_level
    thresholds = {"thresholds": card.thresholds} if has_levels else {}
    report = json.dumps(fields | {"split": split} | thresholds | scores.fields() | {"failed": len(failures)})
    if output == "json":
        click.echo(report)
    else:
        levels = f"; {card.ranges}" if has_levels else ""
        click.echo(f"{card.name} ({model.engine}, {card.precision}) on {data.name}, {split} frames{levels}")
        click.echo(scores.table())
    if out:
        write_file(out / "eval.json", report.encode())
        log.info("wrote %s", " and ".join(map(str, scores.plot(out))))
    sys.exit(1 if failures else 0)
