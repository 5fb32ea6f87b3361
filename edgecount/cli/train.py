import logging
import math
import pkgutil
import shlex
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from edgecount.cli.options import FOLDER, MODEL_NAME, PATH, fold_option, needs_extra, thresholds_option
from edgecount.registry import DEFAULT_MODEL, MODELS
from edgecount_runtime.model.card import Card, Thresholds

log = logging.getLogger(__name__)


@click.command()
@click.option("--model", "name", type=MODEL_NAME, default=DEFAULT_MODEL)
@click.option(
    "--data", type=PATH, multiple=True, required=True, help="A labelled folder; several train together."
)
@click.argument("more_data", metavar="[DIR]...", type=PATH, nargs=-1)
@click.option("--recipe", type=PATH, help="A file that names the model, the schedule and the sets in --data.")
@fold_option
@click.option("--init", help="Start from a shipped model's weights, or from a checkpoint.")
@thresholds_option(default="the data set's, or that of --init, or 10,20")
@click.option(
    "--set", "changes", metavar="NAME=VALUE", multiple=True, help="One of the model's own settings."
)
@click.option("--epochs", type=click.IntRange(1), help="For a detector, the most stages of mining.")
@click.option("--batch-size", type=click.IntRange(2), help="Over all processes.")
@click.option("--learning-rate", type=click.FloatRange(0, 1, min_open=True))
@click.option("--augment", type=click.FloatRange(0, 1), help="How far zoom, tilt and colour vary.")
@click.option(
    "--freeze-norms", "frozen_share", type=click.FloatRange(0, 1), help="The last share of the epochs."
)
@click.option("--keep-last", is_flag=True, help="Keep the last epoch, not the best on validation frames.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0)
@click.option("--out", type=FOLDER, help="[default: runs/MODEL]")
def train(
    name: str,
    data: tuple[Path, ...],
    more_data: tuple[Path, ...],
    recipe: Path | None,
    fold: int | None,
    init: str | None,
    thresholds: Thresholds | None,
    changes: tuple[str, ...],
    seed: int,
    out: Path | None,
    **options: Any,
) -> None:
    """Train a model. The same command again resumes a run that was stopped.

    Each model has its own defaults, and others with --init: see docs/training.md.
    """
    if recipe:
        _report(_follow(recipe, data + more_data, out, name))
        return
    given = {option: value for option, value in options.items() if value is not None}
    if math.isnan(sum(given.values())):
        raise click.UsageError("--learning-rate, --augment and --freeze-norms must be numbers")
    entry = MODELS[name]
    context = click.get_current_context()
    for option in context.command.params:
        if option.opts[0] in entry.training.unused and context.params[option.name or ""] is not None:
            raise click.UsageError(f"{name} takes no {option.opts[0]}")
    defaults = entry.training.adapting if init else entry.training.fresh
    settings = dict(_setting(change, entry.card) for change in changes)
    with needs_extra("train"):
        from edgecount.data import open_data
        from edgecount.training.schedule import Schedule

        run = pkgutil.resolve_name(entry.training.run)
    checkpoint = run(
        entry,
        [open_data(root).fold(fold) for root in dict.fromkeys(data + more_data)],
        Schedule(seed=seed, **defaults._asdict() | given),
        out or Path("runs", name),
        (MODELS[init].checkpoint if init in MODELS else Path(init)) if init else None,
        thresholds,
        settings,
    )
    _report(checkpoint)


def _follow(recipe: Path, data: tuple[Path, ...], out: Path | None, name: str) -> Path | None:
    context = click.get_current_context()
    given = {
        key for key in context.params if context.get_parameter_source(key) == ParameterSource.COMMANDLINE
    }
    for option in context.command.params:
        if option.name in given - {"recipe", "data", "more_data", "out", "name"}:
            raise click.UsageError(f"--recipe takes no {option.opts[0]}: the recipe file says how to train")
    if len(data) > 1:
        raise click.UsageError("--recipe takes one --data folder, which holds the recipe's sets")
    with needs_extra("train"):
        from edgecount.training.run import train_recipe
    return train_recipe(recipe, data[0], out, name if "name" in given else None)


def _report(checkpoint: Path | None) -> None:
    if checkpoint:
        click.echo(checkpoint)
        log.info("next: edgecount export --checkpoint %s", shlex.quote(str(checkpoint)))


def _setting(change: str, card: Card) -> tuple[str, str | int]:
    name, _, value = change.partition("=")
    name = name.replace("-", "_")
    if name not in card.settings:
        known = ", ".join(f"{name}={value}" for name, value in card.settings.items()) or "none"
        raise click.UsageError(f"{card.name} has no setting {name!r}; its settings: {known}")
    return name, int(value) if isinstance(card.settings[name], int) and value.isdecimal() else value
