"""`python -m scenarios.watch VIDEO --out DIR`. It needs ffmpeg, mediamtx and mosquitto."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import click

import edgecount
from edgecount.cli.options import FOLDER
from edgecount.registry import DEFAULT_MODEL
from edgecount_bench.report.markdown import Cells
from edgecount_runtime.files import write_file
from scenarios.reporting import report
from scenarios.watch import trials


@click.command()
@click.argument("video", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", default=DEFAULT_MODEL, show_default=True)
@click.option("--out", type=FOLDER, required=True)
@click.option("--quick", is_flag=True, help="Short runs, which only show that the benchmark works.")
def main(video: Path, model: str, out: Path, quick: bool) -> None:
    """Measure `edgecount watch` on an H.264 VIDEO of people, on two cores. Exits 1 if a target is missed."""
    cpus = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, cpus)
    facts = [
        f"Cores: {len(cpus)}, shared with the RTSP server, FFmpeg and the broker",
        f"Model: {repr(edgecount.load(model)).strip('<>')}",
        f"Video: {video.name}",
        f"Length: {'quick' if quick else 'full'}",
    ]
    figures = []
    with tempfile.TemporaryDirectory() as folder:
        for trial in (
            partial(trials.age, seconds=2 if quick else 15),
            partial(trials.four_streams, seconds=2 if quick else 20),
            partial(trials.memory, frames=2000 if quick else 100_000),
            partial(trials.recovery),
        ):
            with trials.Site(Path(folder), video, model) as site:
                for figure in trial(site):
                    figures.append(figure)
                    click.echo(f"{figure.name}: {figure.value:.3g} {figure.unit}", err=True)
            _write(facts, figures, out, finished=False)
    click.echo(_write(facts, figures, out, finished=True), nl=False)
    sys.exit(int(not all(figure.met for figure in figures)))


def _write(facts: list[str], figures: list[trials.Figure], out: Path, *, finished: bool) -> str:
    text = report("edgecount watch", [_row(figure) for figure in figures], facts=facts, finished=finished)
    write_file(out / "results.md", text.encode())
    return text


def _row(figure: trials.Figure) -> Cells:
    target = (
        f"≤ {figure.at_most:g}" if figure.at_most else f"≥ {figure.at_least:g}" if figure.at_least else ""
    )
    missed = "" if figure.met else ", missed"
    return {"measure": figure.name, "result": figure.value, "unit": figure.unit, "target": target + missed}


if __name__ == "__main__":
    main()
