"""The newest frames of a camera or a stream."""

import itertools
import math
import os
import queue
import threading
import time
from collections.abc import Iterator
from typing import Any

import cv2

from edgecount_runtime.errors import InputError, describe
from edgecount_runtime.media.address import checked_url, is_url, public_name
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.video import VideoFrame

DEFAULT_TIMEOUT = 4.0

_CATCH_UP_SECONDS = 0.25
_MAX_LAG_SECONDS = 1
_CLOCK_DRIFT = 0.01
_SILENT = "has stopped sending frames"
_BEHIND = "falls behind: the network or this machine is too slow for it"


def read_stream(source: str, rate: float, timeout: float = DEFAULT_TIMEOUT) -> Iterator[VideoFrame]:
    """Yield at most `rate` frames a second, each just decoded. Losing the source raises `InputError`."""
    decoder = _Decoder(source, timeout)
    decoder.start()
    try:
        frame = decoder.next_frame(2 * timeout)  # opening has its own timeout
        start = due = time.monotonic()
        for number in itertools.count():
            now = time.monotonic()
            yield VideoFrame(frame, number, now - start, rate)
            due = max(due + 1 / rate, now)
            time.sleep(max(0, due - time.monotonic()))
            frame = decoder.next_frame(timeout)
    finally:
        decoder.unwanted = True


class Lag:
    """How far reading has fallen behind a stream's own clock."""

    def __init__(self) -> None:
        self._now, self._stamp, self._lag = 0.0, math.inf, 0.0

    def __call__(self, now: float, stamp: float) -> float:
        if stamp > self._stamp:  # a clock that stands or jumps back tells nothing
            self._lag = max(0, self._lag + (now - self._now) * (1 - _CLOCK_DRIFT) - (stamp - self._stamp))
        else:
            self._lag = 0
        self._now, self._stamp = now, stamp
        return self._lag


class _Decoder(threading.Thread):
    """Decodes every frame as it comes, so that none queues up, and converts only those asked for."""

    def __init__(self, source: str, timeout: float) -> None:
        # Not a daemon: Python aborts if it exits while a thread is inside OpenCV.
        super().__init__(daemon=False)
        self.unwanted = self._behind = False
        self._source, self._timeout = source, timeout
        self._asked = threading.Event()
        self._answers: queue.SimpleQueue[Frame | str] = queue.SimpleQueue()

    def next_frame(self, patience: float) -> Frame:
        self._asked.set()
        try:
            answer = self._answers.get(timeout=patience)
        except queue.Empty:
            answer = _BEHIND if self._behind else _SILENT
        if isinstance(answer, str):
            raise InputError(public_name(self._source), answer)
        return answer

    def run(self) -> None:
        capture = cv2.VideoCapture()
        try:
            self._open(capture)
            self._decode(capture)
        except (ValueError, OSError, cv2.error) as error:
            self._answers.put(describe(error))
        finally:
            capture.release()

    def _open(self, capture: cv2.VideoCapture) -> None:
        if not is_url(self._source):
            os.close(os.open(self._source, os.O_RDWR | os.O_NONBLOCK))  # OpenCV would not say what is wrong
            if not capture.open(_as_bytes(self._source), cv2.CAP_V4L2):
                raise ValueError("is not a V4L2 camera, or is in use")
            return
        milliseconds = round(1000 * self._timeout)
        settings = [
            *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, milliseconds),
            *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, milliseconds),
            *(cv2.CAP_PROP_N_THREADS, 1),  # each further thread holds back a frame
        ]
        if not capture.open(_as_bytes(checked_url(self._source)), cv2.CAP_FFMPEG, settings):
            raise ValueError("gives no video; check its address, user, password and any certificate")

    def _decode(self, capture: cv2.VideoCapture) -> None:
        # Opening leaves a backlog: the frames that FFmpeg read to learn the format.
        caught_up = time.monotonic() + _CATCH_UP_SECONDS
        has_clock, lag = self._source.strip().lower().startswith("rtsp"), Lag()
        while not self.unwanted and threading.main_thread().is_alive():
            # When its time runs out, FFmpeg can still hand over the last frame from before the silence.
            too_late = time.monotonic() + 0.99 * self._timeout
            if not capture.grab() or (now := time.monotonic()) > too_late:
                raise ValueError(_SILENT)
            self._behind = (
                has_clock and lag(now, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000) > _MAX_LAG_SECONDS
            )
            fresh = now > caught_up and not self._behind
            if fresh and self._asked.is_set() and (frame := capture.retrieve()[1]) is not None:
                self._asked.clear()
                self._answers.put(frame)


def _as_bytes(name: str) -> Any:
    """OpenCV takes bytes, and crashes on text that is not valid UTF-8."""
    return os.fsencode(name)
