"""What counting only the changes saves, and how it compares with a full pass on every frame."""

import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean

import click
import numpy as np

import edgecount
from edgecount.registry import locate
from edgecount_bench.report.markdown import Cells
from edgecount_runtime.files import write_file
from edgecount_runtime.media.capture import FULL_PASS_EVERY
from edgecount_runtime.media.video import read_video
from scenarios import flow_frames
from scenarios.emulation import run_emulated
from scenarios.flow import TESTS, TUNING, Numbers, Run, crossing_error, run_clip, video_of, wait_errors
from scenarios.flow_frames import RATE
from scenarios.reporting import report

CLIPS = *TESTS, TUNING, "kiosk"
NOISE = 5
"""The still scene's standard deviation, in grey levels."""
_ESTIMATE = "The whole clip, estimated"


def counts(run: Run) -> Numbers:
    return np.array([getattr(reading.result, "count", 0) for reading in run.readings], float)


def _count_row(clip: str, run: Run, full: Run) -> Cells:
    ours, theirs = counts(run), counts(full)
    return {
        "Clip": clip,
        "Frames": len(ours),
        "Pixels fed, % of full passes'": 100 * sum(run.pixels) / sum(full.pixels),
        "Mean count": ours.mean(),
        "With full passes": theirs.mean(),
        "Difference, %": 100 * (ours.sum() / theirs.sum() - 1),
        "A frame's mean absolute difference, %": 100 * abs(ours - theirs).sum() / theirs.sum(),
    }


def _flow_row(clip: str, run: Run, full: Run) -> Cells:
    row: dict[str, str | float] = {"Clip": clip}
    errors = ((crossing_error([one]), *wait_errors(one)) for one in (run, full))
    for name, ours, theirs in zip(("Crossings'", "Median wait's", "Longest wait's"), *errors, strict=True):
        row |= {f"{name} error, %": 100 * ours, f"{name}, with full passes": 100 * theirs}
    return row


def _instruction_rows(model: Path, data: Path, runs: dict[str, Run], length: int) -> list[Cells]:
    """A stretch from the middle of each clip is counted. Its first frame is a full pass."""
    starts = {clip: max(0, len(run.readings) - length) // 2 for clip, run in runs.items()}
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{number}.npy") for number in range(len(runs) + 1)]
        for path, (clip, start) in zip(paths, starts.items(), strict=False):
            frames = islice(read_video(video_of(data, clip), 1, RATE), start, start + length + 1)
            np.save(path, [current.frame for current in frames])
        scene = next(read_video(video_of(data, TUNING), 1)).frame
        noise = np.random.default_rng(0).normal(0, NOISE, (length + 1, *scene.shape))
        np.save(paths[-1], np.clip(scene + noise, 0, 255).astype(np.uint8))
        *stretches, still = map(np.array, run_emulated(flow_frames.__file__, model, *paths))
    rows = [
        _instruction_row(clip, f"{run.readings[starts[clip]].time:.0f}", costs, run.pixels)
        for (clip, run), costs in zip(runs.items(), stretches, strict=True)
    ]
    mean = {key: fmean(float(row[key] or 0) for row in rows) for key in list(rows[0])[2:]}
    estimates = [float(row[_ESTIMATE] or 0) for row in rows]
    overall = fmean(estimates, [len(run.readings) for run in runs.values()])
    blank = dict.fromkeys(rows[0], "")
    return [
        *rows,
        {**blank, "Clip": "Their mean", **mean},
        {**blank, "Clip": "All their frames", _ESTIMATE: overall},
        _instruction_row("Still and noisy", "", still),
    ]


def _instruction_row(
    name: str, start: str, costs: Numbers, clip_pixels: Sequence[int] = ()
) -> dict[str, str | float]:
    pixels, millions = costs[:, 0], costs[:, 1] / 1e6
    full, between, period = millions[0], millions[1:].mean(), FULL_PASS_EVERY * RATE
    fitted = np.polyval(np.polyfit(pixels, millions, 1), np.mean(clip_pixels)) if clip_pixels else ""
    return {
        "Clip": name,
        "From, s": start,
        "A full pass, million A72 instructions": full,
        "A frame between them": between,
        "Mean": (full + (period - 1) * between) / period,
        _ESTIMATE: fitted,
    }


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", "name", default="litecount")
@click.option("--frames", default=21, help="Of each clip, to count in the arm64 image. Each takes 3 s or so.")
@click.option("--out", type=click.Path(dir_okay=False, path_type=Path), required=True)
def main(data: Path, name: str, frames: int, out: Path) -> None:
    """DATA holds cameras/ and samples/."""
    model = edgecount.load(name)
    runs = {clip: run_clip(model, data, clip) for clip in CLIPS}
    full = {clip: run_clip(model, data, clip, full_pass_every=0) for clip in CLIPS}
    page = report(
        f"The cost of a live camera with {model.card.name}",
        _instruction_rows(locate(name), data, runs, frames),
        [_count_row(clip, runs[clip], full[clip]) for clip in CLIPS],
        [_flow_row(clip, runs[clip], full[clip]) for clip in (*TESTS, TUNING)],
        facts=[
            f"Weights {model.card.weights_id}, at {RATE} frames a second. "
            f"{TUNING} and kiosk guided the settings.",
            "Instructions were counted under QEMU, and are not time. They are of MNN in fp32 on one thread, "
            "with the health check, tracking, a line and a zone, and without decoding.",
            f"They are of one full pass and the {frames} frames after it, from the middle of each clip. "
            f"The mean has a full pass every {FULL_PASS_EVERY:g} s. The estimate puts the pixels that the "
            "whole clip fed into a straight line through that stretch's pixels and instructions.",
            f"The still scene is {TUNING}'s first frame, with noise of {NOISE} grey levels.",
            f"The other tables are of whole clips, on {model.engine} in {model.card.precision}. "
            "Their errors are those that flow.md defines.",
        ],
    )
    write_file(out, page.encode())
    click.echo(page)


if __name__ == "__main__":
    main()
