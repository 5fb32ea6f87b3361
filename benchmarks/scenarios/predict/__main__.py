"""`python -m scenarios.predict PHOTOGRAPHS --out FILE.md`."""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import click
import cv2

import edgecount
from edgecount.registry import SHIPPED
from edgecount_bench.report.markdown import Cells
from edgecount_bench.runners.startup import time_commands
from edgecount_runtime.engines import Outputs
from edgecount_runtime.files import write_file
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.video import read_video
from edgecount_runtime.predictor import Predictor
from scenarios.predict.inputs import FPS, SMALL, Inputs, make_inputs
from scenarios.reporting import report

REPEATS = 3


class Floor:
    """Decoding and the engine's calls, and nothing around them, on one thread."""

    def __init__(self, name: str) -> None:
        self._model = edgecount.load(name, threads=1)
        self._engine, self._model.session, self._seconds = self._model.session, self._timed, 0.0

    def of_images(self, paths: Iterable[Path]) -> float:
        return self._of(map(self._model.decode, paths))

    def of_video(self, path: Path) -> float:
        return self._of(current.frame for current in read_video(path, threads=1))

    def _of(self, frames: Iterator[Frame]) -> float:
        self._seconds, started = 0, time.perf_counter()
        for frame in frames:
            self._seconds += time.perf_counter() - started
            self._model(frame)
            started = time.perf_counter()
        return self._seconds

    def _timed(self, pixels: Frame) -> Outputs:
        started = time.perf_counter()
        output = self._engine(pixels)
        self._seconds += time.perf_counter() - started
        return output


@click.command()
@click.argument("photographs", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "models", multiple=True, default=SHIPPED, show_default=True)
@click.option("--images", default=10_000, show_default=True)
@click.option("--seconds", default=600, show_default=True, help="The video's length.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True)
def main(photographs: Path, models: tuple[str, ...], images: int, seconds: int, out: Path) -> None:
    """Time `predict` and the Python API, on one thread and on two, beside their floor."""
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder:
        inputs = make_inputs(photographs, Path(folder), images, seconds)
        single = [row for name in models for row in _pictures(name, inputs)]
        bulk = [row for name in models for row in _bulk(name, inputs, images, seconds)]
    facts = [
        f"The floor is decoding and the engine's calls, on one thread. Folders and the {FPS} fps video are"
        f" {SMALL[0]}×{SMALL[1]}.",
        "The command's times include its start-up; its ratios leave out the thumbnail's time.",
    ]
    text = report("edgecount predict", single, bulk, facts=facts)
    write_file(out, text.encode())
    click.echo(text, nl=False)


def _pictures(name: str, inputs: Inputs) -> Iterator[Cells]:
    floor, models = Floor(name), [edgecount.load(name, threads=threads) for threads in (1, 2)]
    for title, path in inputs.pictures.items():
        rounds = [
            [floor.of_images([path]), *(_call(model, path) for model in models)] for _ in range(REPEATS)
        ]
        least, one, two = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
        seconds, megabytes = _command(name, path, threads=1, runs=REPEATS)
        yield {
            "model": name,
            "picture": title,
            "floor ms": least,
            "API ms": one,
            "× floor": one / least,
            "API ms, two threads": two,
            "command ms": 1000 * seconds,
            "peak MB": megabytes,
        }


def _bulk(name: str, inputs: Inputs, images: int, seconds: int) -> Iterator[Cells]:
    floor = Floor(name)
    start_up, _ = _command(name, inputs.pictures["A thumbnail"], threads=1, runs=REPEATS)
    for title, path, least in (
        (f"{images // 10:,} images", inputs.few, floor.of_images(inputs.few.iterdir())),
        (f"{seconds} s of video", inputs.video, floor.of_video(inputs.video)),
        (f"{images:,} images", inputs.many, None),  # only to show that memory does not grow
    ):
        one = _command(name, path, threads=1)[0] if least else None
        two, megabytes = _command(name, path, threads=2)
        yield {
            "model": name,
            "input": title,
            "floor s": least,
            "command s": one,
            "× floor": one and least and (one - start_up) / least,
            "command s, two threads": two,
            "speed-up": one and (one - start_up) / (two - start_up),
            "peak MB, two threads": megabytes,
        }


def _call(model: Predictor, path: Path) -> float:
    started = time.perf_counter()
    model(path)
    return time.perf_counter() - started


def _command(name: str, source: Path, threads: int, runs: int = 1) -> tuple[float, float]:
    options = "--model", name, "--threads", str(threads), "--format", "jsonl"
    ((milliseconds, megabytes),) = time_commands(
        [[sys.executable, "-m", "edgecount", "predict", str(source), *options]], runs
    )
    return milliseconds / 1000, megabytes


if __name__ == "__main__":
    main()
