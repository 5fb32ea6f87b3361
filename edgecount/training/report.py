"""What a training run shows: progress, a metrics log and curves."""

import csv
import io
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from matplotlib.figure import Figure
from rich.console import Console
from rich.progress import Progress

from edgecount_runtime.files import save_figure, write_file

LOG_SECONDS = 20

log = logging.getLogger(__name__)


@contextmanager
def progress(title: str, done: int, steps: int, *, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes steps. A terminal shows a bar, and a log gets a line now and then."""
    console = Console(stderr=True)
    is_drawn = shown and console.is_terminal
    started = logged = time.monotonic()
    with Progress(console=console, transient=True, disable=not is_drawn, speed_estimate_period=300) as bar:
        task = bar.add_task(title, total=steps, completed=done)

        def advance(taken: int) -> None:
            nonlocal logged
            bar.advance(task, taken)
            now, completed = time.monotonic(), bar.tasks[0].completed
            wait = max(LOG_SECONDS, (now - started) / 10)
            if shown and not is_drawn and now - logged >= wait and done < completed < steps:
                left = timedelta(seconds=round((now - started) * (steps - completed) / (completed - done)))
                log.info("%s: %d%%, %s left", title, 100 * completed / steps, left)
                logged = now

        yield advance


def log_epoch(history: list[dict[str, float]], epochs: int, out: Path) -> None:
    table = io.StringIO()
    writer = csv.DictWriter(table, history[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: round(value, 5) for name, value in row.items()} for row in history)
    write_file(out / "metrics.csv", table.getvalue().encode())
    last = history[-1]
    values = "  ".join(
        f"{name} {value if isinstance(value, int) else f'{value:.3f}'}"
        for name, value in last.items()
        if name not in ("epoch", "seconds")
    )
    log.info("epoch %d/%d  %s  %.0f s", last["epoch"], epochs, values, last["seconds"])
    if epochs <= 10 or len(history) % 10 == 1 or len(history) == epochs:
        _plot(history, out / "curves.png")


def _plot(history: list[dict[str, float]], path: Path) -> None:
    metrics = list(dict.fromkeys(name.partition("_")[2] for name in history[0] if "_" in name))
    figure = Figure(figsize=(5 * len(metrics), 3.6), layout="constrained")
    for axes, metric in zip(figure.subplots(1, len(metrics), squeeze=False)[0], metrics, strict=True):
        for split in "train", "validation":
            if f"{split}_{metric}" in history[0]:
                epochs, values = ([row[name] for row in history] for name in ("epoch", f"{split}_{metric}"))
                axes.plot(epochs, values, ".-", markersize=3, linewidth=1, label=split)
        axes.set(xlabel="epoch", ylabel=metric)
        axes.grid(alpha=0.3)
        axes.legend()
    save_figure(figure, path)
