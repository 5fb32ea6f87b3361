"""What several subcommands share."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from pathlib import Path
from typing import Any

import click

from edgecount.registry import DEFAULT_MODEL, MODELS
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.inference.pyramid import MIN_OBJECT_SIZE
from edgecount_runtime.inference.rule import MAX_SIDE
from edgecount_runtime.loading import MAX_THREADS
from edgecount_runtime.media.capture import MAX_RATE, MIN_RATE
from edgecount_runtime.model.card import PRECISIONS, Thresholds

PATH = click.Path(path_type=Path)
FOLDER = click.Path(file_okay=False, path_type=Path)
MODEL_NAME = click.Choice(list(MODELS), case_sensitive=False)


def loading_options(command: Callable[..., None]) -> Callable[..., None]:
    """The arguments of `edgecount.load`."""
    for option in reversed(
        [
            click.option(
                "--model", default=DEFAULT_MODEL, help="A model's name, or an exported file or folder."
            ),
            click.option("--engine", type=click.Choice(["auto", *ENGINES]), default="auto"),
            click.option("--precision", type=click.Choice(["auto", *PRECISIONS]), default="auto"),
            click.option(
                "--threads", type=click.IntRange(1, MAX_THREADS), help="[default: the fastest cores, up to 4]"
            ),
            click.option(
                "--threshold", type=float, callback=_check_number, help="A detector's least raw score."
            ),
            click.option(
                "--min-size",
                type=click.IntRange(MIN_OBJECT_SIZE, MAX_SIDE),
                help="The side, in pixels, of a detector's smallest window.",
            ),
        ]
    ):
        command = option(command)
    return command


def _check_number(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise click.BadParameter("must be a number")
    return value


fold_option = click.option(
    "--fold", type=click.IntRange(1, 5), help="For a set with no test frames: that fifth of it is the test."
)


def capture_options(command: Callable[..., None]) -> Callable[..., None]:
    """How frames are taken from SOURCE. The command gets those that were given, as the dict `capture`."""
    options = {
        "rate": click.option(
            "--rate",
            type=float,
            callback=_check_rate,
            help="Frames a second to take.  [default: 2 from a live source, and all of a file's]",
        ),
        "rotate": click.option("--rotate", type=click.Choice([0, 90, 180, 270]), help="Degrees clockwise."),
        "size": click.option(
            "--size", metavar="WxH", callback=parse_size, help="For a V4L2 camera.  [default: 640x480]"
        ),
        "fps": click.option(
            "--fps", type=float, callback=_check_rate, help="A V4L2 camera's own frame rate."
        ),
        "ca_file": click.option(
            "--ca-file",
            type=click.Path(exists=True, dir_okay=False, path_type=Path),
            help="A camera's own certificate, or its authority's, in PEM.",
        ),
    }

    @wraps(command)
    def gathering(**arguments: Any) -> None:
        given = {name: value for name in options if (value := arguments.pop(name)) is not None}
        command(capture=given, **arguments)

    decorated: Callable[..., None] = gathering
    for option in reversed(options.values()):
        decorated = option(decorated)
    return decorated


def parse_size(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"([1-9]\d{0,3})[x×]([1-9]\d{0,3})", text.lower())):
        raise click.BadParameter("must be a width and a height, such as 1280x720")
    return int(sides[1]), int(sides[2])


def _check_rate(ctx: click.Context, param: click.Parameter, rate: float | None) -> float | None:
    if rate is not None and not MIN_RATE <= rate <= MAX_RATE:  # click's own range lets nan through
        raise click.BadParameter(f"must be from {MIN_RATE:g} to {MAX_RATE:g}")
    return rate


def thresholds_option(default: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    text = f"The counts at which medium and high start.  [default: {default}]"
    return click.option("--thresholds", metavar="MEDIUM,HIGH", callback=_parse_thresholds, help=text)


def _parse_thresholds(ctx: click.Context, param: click.Parameter, value: str | None) -> Thresholds | None:
    from edgecount_runtime.analytics.zones import are_rising

    if value is None:
        return None
    try:
        medium, high = map(int, value.split(","))
    except ValueError:
        medium = high = 0
    if not are_rising((medium, high)):
        raise click.BadParameter(f"{value!r} is not two rising counts, such as 10,20")
    return medium, high


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a missing library into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise EdgecountError(
            f'{error.name} is not installed; in the edgecount checkout, run: pip install ".[{extra}]"'
        ) from error
