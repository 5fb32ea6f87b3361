from collections.abc import Iterable, Iterator

import click

import edgecount
from edgecount.registry import MODELS, SHIPPED, locate
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.errors import EngineError, printable
from edgecount_runtime.hardware.cores import core_sets
from edgecount_runtime.hardware.cpu import Cpu
from edgecount_runtime.loading import model_files
from edgecount_runtime.results import RESULT_OF_TASK


@click.command()
@click.option(
    "--model", "models", multiple=True, help="A name, or an exported file or folder.  [default: all]"
)
def info(models: tuple[str, ...]) -> None:
    """Show this machine's CPU and engines, and the models' cards."""
    from importlib.metadata import version

    _show(f"edgecount {version('edgecount')}", _machine())
    for model in models or SHIPPED:
        _show(f"\n{printable(model)}", list(_model(model)))
    if not models:
        _show(
            "\nto export, to train or to time",
            [(name, e.summary) for name, e in MODELS.items() if name not in SHIPPED],
        )


def _machine() -> Iterator[tuple[str, str]]:
    cpu = Cpu.detect()
    yield "cpu", f"{cpu.name} ({cpu.machine})"
    cores = core_sets()
    yield "cores", f"big {cores['big']}, little {cores['little']}" if cores["little"] else f"{cores['all']}"
    for name, engine in ENGINES.items():
        try:
            yield name, engine.load()
        except EngineError as error:
            yield name, str(error)


def _model(model: str) -> Iterator[tuple[str, str]]:
    files = model_files(locate(model))
    for file in files:
        file.check_whole()
    card = files[0].card
    yield "model", f"{card.name}, weights {card.weights_id}"
    yield "task", f"{card.task}: {card.ranges} people" if RESULT_OF_TASK[card.task].has_level else card.task
    yield from card.input.describe().items()
    size = f"{card.input.width}×{card.input.height}"
    takes = f"any size; at {size}" if card.input.any_size else size
    yield "network", f"{takes}, {card.parameters:,} parameters, {card.macs:,} MACs"
    if card.settings:
        yield "settings", ", ".join(f"{name}={value}" for name, value in card.settings.items())
    for data in card.training_sets or ["not recorded"]:
        yield "trained on", str(data)
    for score in card.scores or ["nothing"]:
        yield "measured", str(score)
    yield "files", ", ".join(file.path.name for file in files)
    try:
        chosen = edgecount.load(model)
        yield (
            "auto picks",
            f"{chosen.path.name} ({chosen.engine}, {chosen.card.precision}, threads={chosen.threads})",
        )
    except EngineError as error:
        yield "auto picks", f"nothing: {error}"


def _show(title: str, rows: Iterable[tuple[str, str]]) -> None:
    click.echo(title)
    for name, value in rows:
        click.echo(f"  {name:<12} {printable(value)}")
