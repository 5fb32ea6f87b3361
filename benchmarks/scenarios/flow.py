"""Crossings and waiting times against labelled tracks, beside a stock ByteTrack on the same heads."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click
import numpy as np
from numpy.typing import NDArray

import edgecount
from edgecount.registry import locate
from edgecount_bench.report.markdown import Cells
from edgecount_runtime.files import write_file
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.video import read_video
from edgecount_runtime.outputs.output import Reading
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import DensityResult
from scenarios.flow_frames import LINES, RATE, ZONES, costed_readings
from scenarios.flow_instructions import instruction_row
from scenarios.reporting import report

TESTS = "pets_s1l1", "tud_stadtmitte", "mot16_09"
TUNING = "pets_s2l1"

Numbers = NDArray[np.float64]
People = dict[int, tuple[float, float]]
"""For each labelled person in a frame, the middle and the width of their box, as shares of the frame's."""


class Run(NamedTuple):
    """A clip's readings, and the labels of the same frames."""

    readings: list[Reading]
    labels: list[People]
    size: tuple[int, ...]
    pixels: list[int]
    """Fed to the network, for each frame."""


def video_of(data: Path, clip: str) -> Path:
    return data / ("samples/video/pets2009_s1l1.mp4" if clip == "pets_s1l1" else f"cameras/{clip}.mp4")


def run_clip(model: Predictor, data: Path, clip: str, **settings: float) -> Run:
    numbers, sizes = [], []

    def frames() -> Iterator[tuple[Frame, float]]:
        for current in read_video(video_of(data, clip), model.threads, RATE):
            numbers.append(current.number)
            sizes.append(current.frame.shape[1::-1])
            yield current.frame, current.seconds

    readings, costs = zip(*costed_readings(model, frames(), settings), strict=True)
    labels = _labels(data / f"cameras/{clip}.csv", sizes[0]) if clip in (*TESTS, TUNING) else {}
    people = [labels.get(number, {}) for number in numbers]
    return Run(list(readings), people, sizes[0], [cost.pixels for cost in costs])


def _labels(path: Path, size: tuple[int, ...]) -> dict[int, People]:
    labels: defaultdict[int, People] = defaultdict(dict)
    with path.open() as file:
        for row in csv.DictReader(file):
            left, width = float(row["x"]) / size[0], float(row["w"]) / size[0]
            labels[int(row["frame"])][int(row["id"])] = left + width / 2, width
    return labels


def true_crossings(run: Run) -> Numbers:
    """Each line's in and out. A box's middle must pass it by a tenth of the box, as labels jitter."""
    totals = np.zeros((len(LINES), 2))
    for total, line in zip(totals, LINES, strict=True):
        is_left: dict[int, bool] = {}
        for people in run.labels:
            for person, (x, width) in people.items():
                if is_left.setdefault(person, x < line) != (x < line) and abs(x - line) > width / 10:
                    is_left[person] = x < line
                    total[int(x < line)] += 1
    return totals


def our_crossings(run: Run) -> Numbers:
    return np.array(list(run.readings[-1].lines.values()), float)


def stock_crossings(run: Run, box_scale: float) -> Numbers:
    """With the libraries' defaults. Each head is a square box, of `box_scale` times its side."""
    import supervision as sv
    from trackers import ByteTrackTracker

    tracker, (width, height) = ByteTrackTracker(frame_rate=RATE), run.size
    lines = [
        sv.LineZone(sv.Point(x * width, 2 * height), sv.Point(x * width, -height), [sv.Position.CENTER])
        for x in LINES
    ]
    for reading in run.readings:
        found = reading.result.heads if isinstance(reading.result, DensityResult) else None
        heads = np.array(found or []).reshape(-1, 4)
        middles, reach = heads[:, :2], heads[:, 2:3] * box_scale / 2
        tracked = tracker.update(
            sv.Detections(np.hstack([middles - reach, middles + reach]), None, heads[:, 3])
        )
        for line in lines:
            line.trigger(tracked[tracked.tracker_id >= 0])
    return np.array([(line.out_count, line.in_count) for line in lines], float)  # its `in` is to the left


def true_waits(run: Run) -> Numbers:
    """For each zone, the median and the longest wait of those in it, as means over the frames."""
    waits = np.zeros((len(run.labels), len(ZONES), 2))
    for zone, (left, right) in enumerate(ZONES):
        entered: dict[int, float] = {}
        for row, people, reading in zip(waits, run.labels, run.readings, strict=True):
            now = reading.time or 0
            entered = {one: entered.get(one, now) for one, (x, _) in people.items() if left <= x < right}
            if entered:
                row[zone] = now - median(entered.values()), now - min(entered.values())
    return np.asarray(waits.mean(axis=0))


def our_waits(run: Run) -> Numbers:
    waits = np.array([[zone.wait for zone in reading.zones.values()] for reading in run.readings], float)
    return np.asarray(np.nanmean(waits, axis=0))


def error(found: Numbers, true: Numbers) -> float:
    """The absolute errors' sum, as a share of the true numbers' sum."""
    return float(abs(found - true).sum() / true.sum())


def crossing_error(runs: Sequence[Run]) -> float:
    return error(
        np.array([our_crossings(run) for run in runs]), np.array([true_crossings(run) for run in runs])
    )


def wait_errors(run: Run) -> tuple[float, float]:
    """Of the median, and of the longest."""
    found, true = our_waits(run), true_waits(run)
    return error(found[:, 0], true[:, 0]), error(found[:, 1], true[:, 1])


def _crossing_row(name: str, runs: Sequence[Run]) -> Cells:
    true = np.array([true_crossings(run) for run in runs])
    stock = {scale: np.array([stock_crossings(run, scale) for run in runs]) for scale in (1, 3)}
    return {
        "Clip": name,
        "True crossings": int(true.sum()),
        "Counted": int(sum(our_crossings(run).sum() for run in runs)),
        "Error, %": 100 * crossing_error(runs),
        "ByteTrack's error, %": 100 * error(stock[1], true),
        "The same, with boxes of 3 heads' sides": 100 * error(stock[3], true),
    }


def _wait_row(name: str, run: Run) -> Cells:
    row: dict[str, str | float] = {"Clip": name}
    columns = our_waits(run).mean(axis=0), true_waits(run).mean(axis=0), wait_errors(run)
    for word, found, true, share in zip(("Median", "Longest"), *columns, strict=True):
        row |= {f"{word} wait, s": found, f"{word}, labelled": true, f"{word}'s error, %": 100 * share}
    return row


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "name", default="litecount")
@click.option(
    "--instructions", is_flag=True, help="Count tracking's A72 instructions too, in the arm64 image."
)
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True)
def main(data: Path, name: str, instructions: bool, out: Path) -> None:
    """DATA holds cameras/ and samples/."""
    model = edgecount.load(name)
    card = model.card
    counted = [[instruction_row(locate(name), video_of(data, TUNING))]] if instructions else []
    runs = {clip: run_clip(model, data, clip) for clip in TESTS}
    groups = {clip: [run] for clip, run in runs.items()} | {"Those three": list(runs.values())}
    runs[tuning := f"{TUNING} (guided settings)"] = run_clip(model, data, TUNING)
    groups[tuning] = [runs[tuning]]
    page = report(
        f"Lines and waiting times with {card.name}",
        [_crossing_row(*group) for group in groups.items()],
        [_wait_row(*run) for run in runs.items()],
        *counted,
        facts=[
            f"Weights {card.weights_id}, on {model.engine} in {card.precision}, at {RATE} frames a second.",
            f"Crossings are of {len(LINES)} upright lines. The error is the sum of the absolute errors of "
            "each line's totals each way, over the true crossings. Labels include people who are hidden.",
            f"ByteTrack is that of trackers {metadata.version('trackers')}, with the line counter of "
            f"supervision {metadata.version('supervision')} on the boxes' centres, and their defaults.",
            f"Waits are means over the frames, in {len(ZONES)} zones of half the width. The error is the "
            "sum of the zones' absolute errors, over the sum of their labelled waits.",
        ],
    )
    write_file(out, page.encode())
    click.echo(page)


if __name__ == "__main__":
    main()
