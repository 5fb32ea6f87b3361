"""Reading and writing video files. PyAV is slow to import, so that waits until a video is met."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgecount_runtime.errors import InputError
from edgecount_runtime.files import replacing
from edgecount_runtime.media.cameras.jpegs import START, split_jpegs
from edgecount_runtime.media.images import Frame

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".flv", ".wmv"}
    | {".3gp", ".asf", ".ogv", ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpg", ".mjpeg"}
)

_MOST_JPEGS_IN_A_PHOTOGRAPH = 4
"""Phones append a preview, a depth map and a gain map."""
_TICKS = 90_000
"""A written video's stamps in a second."""
_BT601 = 6
"""AVCOL_SPC_SMPTE170M. A browser takes a large video with no tag for BT.709."""


class VideoFrame(NamedTuple):
    frame: Frame
    number: int
    seconds: float
    fps: float
    key_age: float = 0
    """Seconds since a live stream's last key frame."""


def read_video(path: str | os.PathLike[str], threads: int, rate: float | None = None) -> Iterator[VideoFrame]:
    """Yield a file's frames as a player shows them: upright, with square pixels, each at its own size.

    Args:
        path: A video file, with any name.
        threads: The most that may decode it.
        rate: Take only the first frame of every 1 / `rate` seconds.

    Raises:
        InputError: It is not a video; or, after all the frames that it has, it is truncated or damaged.

    Example:
        >>> [current.seconds for current in read_video("clip.mp4", threads=2, rate=1)]
        [0.0, 1.0, 2.0]
    """
    from edgecount_runtime.media.recording import open_recording, timed_pictures

    with open_recording(path) as demuxer:
        fps, taken = min(1 / demuxer.period, rate or math.inf), None
        for number, (picture, seconds) in enumerate(timed_pictures(demuxer, threads)):
            period = math.floor((seconds + 0.0005) * rate) if rate else number  # stamps may be rounded
            if period != taken:
                taken = period
                yield VideoFrame(picture.convert(), number, seconds, fps)


def codec_of(path: str | os.PathLike[str]) -> str:
    from edgecount_runtime.media.recording import open_recording

    with open_recording(path) as demuxer:
        name = demuxer.stream.cctx.name
    return "H.264" if name == "h264" else name


def holds_video(path: str | os.PathLike[str]) -> bool:
    try:
        return bool(codec_of(path))
    except InputError:
        return False


def is_mjpeg(path: str | os.PathLike[str]) -> bool:
    """Raw MJPEG starts as one photograph does."""
    with suppress(OSError, ValueError), Path(path).open("rb") as file:
        if file.peek().startswith(START):
            pictures = split_jpegs(iter(partial(file.read, 2**20), b""))
            return any(islice(pictures, _MOST_JPEGS_IN_A_PHOTOGRAPH, None))
    return False


@contextmanager
def writing_video(path: Path, first: VideoFrame) -> Iterator[Callable[[Frame, float], None]]:
    """Yield a function that adds a frame, at its time, to an H.264 MP4 file, which appears once it is whole.

    Failures raise `OSError`.
    """
    import av

    height, width = (side + side % 2 for side in first.frame.shape[:2])  # browsers need even sides
    last = -1

    def add(frame: Frame, seconds: float) -> None:
        nonlocal last
        picture = av.VideoFrame.from_ndarray(_letterbox(frame, width, height), format="bgr24")
        picture = picture.reformat(format="yuv420p", dst_colorspace="ITU601", dst_color_range="MPEG")
        last = max(last + 1, round((seconds - first.seconds) * _TICKS))
        picture.pts, picture.time_base = last, Fraction(1, _TICKS)
        container.mux(stream.encode(picture))

    try:
        with (
            replacing(path) as draft,
            av.open(draft, "w", "mp4", container_options={"movflags": "faststart"}) as container,
        ):
            stream = container.add_stream("libx264", Fraction(first.fps).limit_denominator(1001))
            codec = stream.cctx
            codec.width, codec.height, codec.pix_fmt, codec.colorspace = width, height, "yuv420p", _BT601
            codec.time_base, codec.options = Fraction(1, _TICKS), {"preset": "superfast", "bf": "0"}
            container.start_encoding()
            yield add
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from error


def _letterbox(frame: Frame, width: int, height: int) -> Frame:
    """The frame at this size, with black bars where its shape differs."""
    rows, columns, _ = frame.shape
    if not (0 <= height - rows <= 1 and 0 <= width - columns <= 1):
        scale = min(width / columns, height / rows)
        rows, columns = max(1, round(rows * scale)), max(1, round(columns * scale))
        frame = cv2.resize(frame, (columns, rows))
    if (rows, columns) == (height, width):
        return frame
    canvas, top, left = np.zeros((height, width, 3), np.uint8), (height - rows) // 2, (width - columns) // 2
    canvas[top : top + rows, left : left + columns] = frame
    return canvas
