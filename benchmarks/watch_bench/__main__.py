"""`python -m watch_bench VIDEO --out DIR`. It needs ffmpeg, mediamtx and mosquitto."""

import datetime
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import click

import edgecount
from edgecount.cli.options import FOLDER
from edgecount.registry import DEFAULT_MODEL
from edgecount_bench.machine import describe_machine
from edgecount_runtime.files import write_file
from watch_bench import trials


@click.command()
@click.argument("video", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", default=DEFAULT_MODEL, show_default=True)
@click.option("--out", type=FOLDER, required=True)
@click.option("--quick", is_flag=True, help="Short runs, which only show that the benchmark works.")
def main(video: Path, model: str, out: Path, quick: bool) -> None:
    """Measure `edgecount watch` on an H.264 VIDEO of people, on two cores. Exits 1 if a target is missed."""
    cpus = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, cpus)
    machine = describe_machine()
    about = {
        "Machine": f"{machine.cpu}; {len(cpus)} cores, shared with the RTSP server, FFmpeg and the broker",
        "Versions": ", ".join(f"{name} {version}" for name, version in machine.versions.items()),
        "Date": str(datetime.date.today()),
        "Model": repr(edgecount.load(model)).strip("<>"),
        "Video": video.name,
        "Length": "quick" if quick else "full",
    }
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
                    click.echo(_row(figure))
            _write(about | {"Length": "unfinished"}, figures, out)
    _write(about, figures, out)
    sys.exit(int(not all(figure.met for figure in figures)))


def _write(about: dict[str, str], figures: list[trials.Figure], out: Path) -> None:
    stored = {"about": about, "figures": [one._asdict() for one in figures]}
    write_file(out / "results.json", json.dumps(stored, indent=1).encode() + b"\n")
    head = ["# edgecount watch", "", *(f"- {name}: {text}" for name, text in about.items()), ""]
    table = ["| Measure | Result | Target |", "|---|---|---|", *map(_row, figures), ""]
    write_file(out / "results.md", "\n".join(head + table).encode())


def _row(figure: trials.Figure) -> str:
    target = (
        f"≤ {figure.at_most:g}" if figure.at_most else f"≥ {figure.at_least:g}" if figure.at_least else ""
    )
    return (
        f"| {figure.name} | {figure.value:.3g} {figure.unit} | {target}{'' if figure.met else ', missed'} |"
    )


if __name__ == "__main__":
    main()
