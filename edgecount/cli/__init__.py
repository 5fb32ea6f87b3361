"""The `edgecount` command. A subcommand imports its heavy libraries only when it runs."""

import io
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click

from edgecount.cli.adapt import adapt
from edgecount.cli.bench import bench, bench_serve
from edgecount.cli.evaluate import evaluate
from edgecount.cli.export import export
from edgecount.cli.history import history
from edgecount.cli.info import info
from edgecount.cli.predict import predict
from edgecount.cli.train import train
from edgecount.cli.watch import watch
from edgecount_runtime.errors import EdgecountError, FileError, OptionError, printable
from edgecount_runtime.redaction import without_passwords


class _OneLineErrors(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        _HANDLER.arguments = list(args)
        with _hiding_passwords():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with _hiding_passwords():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as after `| head`
        except OSError as error:
            message = str(FileError(str(error.filename2 or error.filename or "output"), error))
        except OptionError as error:
            raise click.UsageError(printable(str(error))) from error
        except EdgecountError as error:
            message = str(error)
        logging.getLogger(__name__).error("%s", message)
        sys.exit(1)


@contextmanager
def _hiding_passwords() -> Iterator[None]:
    """click repeats an argument that it refuses."""
    try:
        yield
    except click.UsageError as error:
        if (
            message := without_passwords(error.format_message(), _HANDLER.arguments)
        ) == error.format_message():
            raise
        raise click.UsageError(message, error.ctx) from None


class _StderrHandler(logging.Handler):
    arguments: Sequence[str] = ()
    """The command line, any word of which may be a URL with a password."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        # Looked up each time, since a progress bar replaces the stream. One write keeps threads' lines apart.
        sys.stderr.write(f"{prefix}{printable(without_passwords(record.getMessage(), self.arguments))}\n")


_HANDLER = _StderrHandler()


@click.group(
    cls=_OneLineErrors,
    commands=[predict, watch, history, adapt, export, bench, bench_serve, train, evaluate, info],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="edgecount")
def main() -> None:
    """Crowd analytics for small ARM boards."""
    for package in "edgecount", "edgecount_runtime", "edgecount_export", "edgecount_bench":
        logger = logging.getLogger(package)
        logger.setLevel(logging.INFO)
        logger.addHandler(_HANDLER)
        logger.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file name need not be valid in any encoding
