"""The pictures and videos that a plan's cases are fed."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import msgspec

from edgecount_bench.published import IA_DCCN_TITAN_XP_MS
from edgecount_bench.schema import SAMPLED, Clip, Table
from edgecount_runtime.errors import InputError
from edgecount_runtime.media.images import IMAGE_SUFFIXES, Frame, read_image
from edgecount_runtime.media.sources import list_files, spread
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.media.video import codec_of, read_video

DEFAULT_COUNT = 8
JPEG_QUALITY = 90

Size = tuple[int, int]
"""A width and a height."""


@dataclass(frozen=True)
class Pictures:
    """Image files, frames or, without either, generated frames."""

    count: int = DEFAULT_COUNT
    origin: str = "generated frames"
    paths: Sequence[Path] = ()
    frames: Sequence[Frame] = ()

    @classmethod
    def from_images(cls, source: Path, most: int) -> Self:
        paths = spread(list(list_files(source, IMAGE_SUFFIXES)), most) if source.is_dir() else [source]
        if not paths:
            raise InputError(source, "holds no image")
        return cls(len(paths), "of the user's images", paths)

    def write(
        self, table: Table, folder: Path, size: Size | None = None, sampled: int = SAMPLED
    ) -> list[Clip]:
        """Store the pictures at the table's sizes, or at `size`, and return the table's clips."""
        if table == "resolutions":
            sizes = [size] if size else IA_DCCN_TITAN_XP_MS
            return [_decoded(self._write_jpegs(size, folder, sampled)) for size in sizes]
        if table == "networks":
            return [self._write_jpegs(size or (640, 480), folder, sampled)]
        height, width, _ = next(self._frames((1920, 1080))).shape
        clip = self._write_jpegs(size or ((1080, 1920) if height > width else (1920, 1080)), folder, sampled)
        return [clip, _decoded(clip)]

    def __str__(self) -> str:
        return f"{self.count} {self.origin}, at each input's size and JPEG quality {JPEG_QUALITY}"

    def _write_jpegs(self, size: Size, folder: Path, sampled: int) -> Clip:
        name = "{}x{}".format(*size)
        (folder / name).mkdir()
        for number, frame in enumerate(self._frames(size)):
            resized = cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC)
            content = cv2.imencode(".jpg", resized, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]
            (folder / name / f"{number:06}.jpg").write_bytes(content.tobytes())
        return Clip("jpeg", *size, name, sampled=min(sampled, self.count))

    def _frames(self, size: Size) -> Iterator[Frame]:
        if self.paths:
            return (read_image(path).frame for path in self.paths)
        return iter(self.frames or (generated_frame(seed, *size) for seed in range(self.count)))


def copy_video(path: Path, folder: Path, sampled: int = SAMPLED) -> Clip:
    height, width, _ = next(read_video(path, threads=1)).frame.shape
    name = f"video{path.suffix}"
    shutil.copyfile(path, folder / name)
    return Clip("video", width, height, name, codec_of(path), sampled)


def _decoded(clip: Clip) -> Clip:
    return msgspec.structs.replace(clip, kind="frame")
