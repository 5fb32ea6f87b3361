"""Writing the pictures and videos that cases are fed."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import cv2

from edgecount_bench.schema import Clip
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.video import codec_of, read_video

JPEG_QUALITY = 90


def write_jpegs(frames: Iterable[Frame], size: tuple[int, int], folder: Path) -> Clip:
    """Resize frames to `size` and store them as JPEG files, numbered in order."""
    name = "{}x{}".format(*size)
    (folder / name).mkdir()
    for number, frame in enumerate(frames):
        resized = cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC)
        content = cv2.imencode(".jpg", resized, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
        (folder / name / f"{number:06}.jpg").write_bytes(content.tobytes())
    return Clip("jpeg", *size, name)


def copy_video(path: Path, folder: Path) -> Clip:
    height, width, _ = next(read_video(path, threads=1)).frame.shape
    name = f"video{path.suffix}"
    shutil.copyfile(path, folder / name)
    return Clip("video", width, height, name, codec_of(path))
