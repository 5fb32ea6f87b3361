"""One case in a process of its own, so that its memory is measured alone and a crash fails only its row.

It is started in the plan's folder. It reads its job and then requests on standard input, a line each,
and answers each request with a line.
"""

import itertools
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import msgspec
import numpy as np

from edgecount_bench.runners import agreement
from edgecount_bench.runners.pipelines import Pipeline, Stock, open_pipeline
from edgecount_bench.runners.tap import Tap
from edgecount_bench.runners.tensors import read_tensors, write_tensors
from edgecount_bench.schema import Case, Clip, Window
from edgecount_runtime.engines import ENGINES
from edgecount_runtime.hardware.cpu import read_text
from edgecount_runtime.media.images import Frame, read_image
from edgecount_runtime.media.video import read_video
from edgecount_runtime.model.card import Card
from edgecount_runtime.predictor import Predictor

CLOCK_OFFSET = 0x1C0DE
"""A read at this offset asks the QEMU plugin for its count: see instructions.c."""


class Job(msgspec.Struct):
    case: Case
    card: Card | None
    cpus: list[int]
    count_instructions: bool = False


class Request(msgspec.Struct):
    """Run at least so many frames and seconds, from a picture onward."""

    frames: int = 1
    seconds: float = 0
    first: int = 0
    probe: agreement.Probe | None = None
    """Take this frame in place of each that is decoded."""
    record: str = ""
    """Write the engine's inputs and outputs to this file."""
    replay: str = ""
    """Give the engine the inputs in this file, and compare the outputs."""


class Answer(msgspec.Struct):
    """The fields of a result's record that are scored. Each task has some of them."""

    count: float = 0
    level: str = ""
    scores: dict[str, float] = {}


class Reply(msgspec.Struct):
    stages: list[tuple[int, int, int, int]]
    """For each frame, in nanoseconds or instructions."""
    answers: list[Answer]
    """For the frames that were asked for."""
    window: Window
    load_ms: float
    peak_mb: float
    pictures: int = 1
    """How many the clip has, which are run in turn. A video counts as one."""
    fed: int = 0
    """The numbers that the network was given, over all the frames."""
    difference: float = 0
    """From a replay."""


def serve(job: Job) -> None:
    replies = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # engines print
    if hasattr(os, "sched_setaffinity") and not job.count_instructions:
        os.sched_setaffinity(0, job.cpus)
    threads, variant = len(job.cpus), job.case.variant
    cv2.setNumThreads(threads)
    if variant.pipeline != "torch":
        ENGINES[variant.engine].load()
    started = time.perf_counter()
    pipeline = open_pipeline(job.case, job.card, threads, tap := Tap())
    load_ms = (time.perf_counter() - started) * 1000
    decode, pictures = _decoder(job.case.clip, pipeline, threads)
    clock = instruction_clock() if job.count_instructions else time.perf_counter_ns

    for line in sys.stdin.buffer:
        request = msgspec.json.decode(line, type=Request)
        stages: list[tuple[int, int, int, int]] = []
        answers: list[Answer] = []
        tap.reset(recording=bool(request.record))
        start, deadline = time.time(), time.monotonic() + request.seconds
        while len(stages) < request.frames or time.monotonic() < deadline:
            t0 = clock()
            frame = decode(request.first + len(stages))
            if request.probe:
                frame = request.probe.frame()
            t1 = clock()
            image = pipeline.preprocess(frame)
            t2 = clock()
            output = pipeline.network(image)
            t3 = clock()
            result = pipeline.postprocess(output)
            t4 = clock()
            stages.append((t1 - t0, t2 - t1, t3 - t2, t4 - t3))
            if len(answers) < request.frames:
                answers.append(msgspec.convert(result.fields() if result else {}, Answer))
        window = Window(start, time.time(), len(stages))
        reply = Reply(stages, answers, window, load_ms, _peak_mb(), pictures, tap.fed)
        if request.record:
            write_tensors(Path(request.record), tap.calls)
        if request.replay:
            reply.difference = agreement.replay(read_tensors(Path(request.replay)), tap.network, job.card)
        replies.write(msgspec.json.encode(reply) + b"\n")


def _decoder(clip: Clip, pipeline: Pipeline, threads: int) -> tuple[Callable[[int], Frame], int]:
    """A function from a picture's number to its frame, and how many there are. A video just loops."""
    if clip.kind == "tensors":
        blank = np.zeros((1, 1, 3), np.uint8)
        return lambda _: blank, 1
    if clip.kind == "video":
        # `watch` decodes a camera on one thread.
        threads, rate = (1, clip.cameras.rate) if clip.cameras else (threads, None)
        video: Iterator[Frame] = (
            item.frame for _ in itertools.count() for item in read_video(clip.path, threads, rate)
        )
        return lambda _: next(video), 1
    paths = sorted(map(str, Path(clip.path).iterdir()))
    if clip.kind == "jpeg":
        assert isinstance(pipeline, Predictor | Stock)
        return lambda number: pipeline.decode(paths[number % len(paths)]), len(paths)
    frames = [read_image(path).frame for path in paths[: clip.sampled]]
    return lambda number: frames[number % len(frames)], len(frames)


def instruction_clock() -> Callable[[], int]:
    mailbox = os.memfd_create("instructions")
    return lambda: int.from_bytes(os.pread(mailbox, 8, CLOCK_OFFSET), "little")


def _peak_mb() -> float:
    # getrusage would report the parent's peak, which a child inherits.
    peak = re.search(r"VmHWM:\s*(\d+) kB", read_text(Path("/proc/self/status")))
    return int(peak[1]) * 1024 / 1e6 if peak else 0.0


if __name__ == "__main__":
    serve(msgspec.json.decode(sys.stdin.buffer.readline(), type=Job))
