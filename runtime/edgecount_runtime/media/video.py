"""Reading and writing video files."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from edgecount_runtime.errors import FileError, InputError
from edgecount_runtime.files import replacing
from edgecount_runtime.media.containers import is_cut_short
from edgecount_runtime.media.images import Frame, check_size

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".flv", ".wmv"}
    | {".3gp", ".asf", ".ogv", ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpg", ".mjpeg"}
)

_MAX_REPEATS = 100
_MAX_FAILURES = 1000
"""Reading fails alike at a damaged frame and at the end. So many failures in a row are the end."""
_SIDES = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
_PIXELS_FOR_ONE_THREAD = 640 * 480
"""A frame so small is decoded sooner than it is handed between threads."""


class VideoFrame(NamedTuple):
    frame: Frame
    number: int
    seconds: float
    fps: float


def read_video(path: str | os.PathLike[str], threads: int) -> Iterator[VideoFrame]:
    """Yield every frame, upright. A file that is cut short or damaged raises after the frames that it has."""
    with _capture(path, threads=1) as capture:
        width, height = (int(capture.get(side)) for side in _SIDES)
    check_size(path, width, height)
    with _capture(path, threads if width * height > _PIXELS_FOR_ONE_THREAD else 1) as capture:
        fps = capture.get(cv2.CAP_PROP_FPS)
        count, seconds, failures, damaged_at = 0, 0.0, 0, None
        while failures < _MAX_FAILURES:
            if (frame := capture.read()[1]) is None:
                failures += 1
                continue
            if failures and damaged_at is None:
                damaged_at = seconds
            failures = 0
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            # Raw streams carry no timestamps.
            seconds = stamp if stamp > seconds or not count else seconds + 1 / fps
            yield VideoFrame(frame, count, seconds, fps)
            count += 1
    if not count:
        raise InputError(path, "has no frame that can be decoded")
    with Path(path).open("rb") as file:
        if is_cut_short(file):
            raise InputError(path, f"is truncated: it ends after {count} frames")
    if damaged_at is not None:
        raise InputError(path, f"is damaged: frames are missing, first after {damaged_at:.1f} s")


@contextmanager
def _capture(path: str | os.PathLike[str], threads: int) -> Iterator[cv2.VideoCapture]:
    try:
        if not stat.S_ISREG(Path(path).stat().st_mode):
            raise InputError(path, "is not a file")
        file = Path(path).open("rb")  # noqa: SIM115 - closed below
    except OSError as error:
        raise InputError(path, error) from error
    with closing(file):
        # FFmpeg would take a name like `rtsp:x.mp4` for a URL, and OpenCV needs UTF-8 names.
        capture = cv2.VideoCapture(
            f"/dev/fd/{file.fileno()}", cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, threads]
        )
        try:
            if not capture.isOpened():
                raise InputError(path, "is not a video, or is empty, truncated or damaged")
            yield capture
        finally:
            capture.release()


@contextmanager
def writing_video(path: Path, first: VideoFrame) -> Iterator[Callable[[Frame, float], None]]:
    """Yield a function that adds a frame, at its time, to an MP4 file, which appears once it is whole."""
    height, width, _ = first.frame.shape
    size = (max(2, width + width % 2), max(2, height + height % 2))  # the codec needs even sides
    written = 0

    def add(frame: Frame, seconds: float) -> None:
        nonlocal written
        # Our rate is fixed, so a frame that comes late is repeated, for at most a few seconds.
        due = round((seconds - first.seconds) * first.fps) + 1
        for _ in range(max(1, min(due - written, _MAX_REPEATS))):
            writer.write(frame if frame.shape[1::-1] == size else cv2.resize(frame, size))
            written += 1

    with replacing(path) as draft:
        name: Any = os.fsencode(draft.absolute())  # as bytes, it need not be UTF-8
        writer = cv2.VideoWriter(name, cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"mp4v"), first.fps, size)
        try:
            yield add
        finally:
            writer.release()
        # OpenCV's writer reports no errors, so read back what it left.
        check = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
        whole = check.get(cv2.CAP_PROP_FRAME_COUNT) == written
        check.release()
        if not whole:
            raise FileError(path, "could not be written; is the disk full?")


def codec_of(path: Path) -> str:
    with _capture(path, threads=1) as capture:
        code = int(capture.get(cv2.CAP_PROP_FOURCC)).to_bytes(4, "little").decode("latin-1").strip("\0 ")
    return "H.264" if code.lower() in ("h264", "avc1") else code
