"""What tracking adds to a frame's Cortex-A72 instructions. The arm64 image runs this file under QEMU."""

import json
import sys
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from edgecount_bench.runners.worker import instruction_clock
from edgecount_runtime.analytics.lines import Line, LineCounter
from edgecount_runtime.analytics.polygons import WHOLE_FRAME
from edgecount_runtime.analytics.tracking import Tracker
from edgecount_runtime.analytics.waiting import WaitTimer
from edgecount_runtime.loading import load_predictor
from edgecount_runtime.media.video import read_video
from edgecount_runtime.results import DensityResult
from scenarios.emulation import run_emulated

PEOPLE, FRAMES, WARM_UP, RATE = 50, 14, 4, 7


def instruction_row(model: Path, video: Path) -> dict[str, float]:
    frame, tracking = run_emulated(__file__, model, video)
    return {
        "The model, million A72 instructions": frame / 1e6,
        f"Tracking {PEOPLE} people, with a line and a zone": tracking / 1e6,
        "Added, %": 100 * tracking / frame,
    }


def measure(model_path: Path, video: Path, clock: Callable[[], int]) -> tuple[float, float]:
    """The model on one of the video's frames, and the mean for made-up heads that walk over them."""
    cv2.setNumThreads(1)
    model = load_predictor(model_path, engine="auto", precision="auto", threads=1)
    frames = [current.frame for current in islice(read_video(video, 1, RATE), FRAMES)]
    model(frames[0])
    start = clock()
    result = model(frames[1])
    for_model, size = clock() - start, frames[0].shape[1::-1]
    assert isinstance(result, DensityResult)

    rng = np.random.default_rng(0)
    places, steps = rng.uniform(0.2, 0.8, (PEOPLE, 2)) * size, rng.uniform(-8, 8, (PEOPLE, 2))
    tracker, line, timer = Tracker(), LineCounter(Line("door", ((0.5, 1), (0.5, 0)))), WaitTimer(WHOLE_FRAME)
    counts = []
    for number, frame in enumerate(frames):
        heads = np.hstack([rng.normal(places + number * steps, 1), np.full((PEOPLE, 2), (14, 0.9))])
        crowd = DensityResult(PEOPLE, "high", result.density, heads.astype(np.float32))
        start = clock()
        tracks = tracker.update(frame, crowd, number / RATE)
        line.update(tracks, size)
        timer.update(tracks, size, number / RATE)
        counts.append(clock() - start)
    return for_model, float(np.mean(counts[WARM_UP:]))


if __name__ == "__main__":
    out, model_file, clip = map(Path, sys.argv[1:])
    out.write_text(json.dumps(measure(model_file, clip, instruction_clock())))
