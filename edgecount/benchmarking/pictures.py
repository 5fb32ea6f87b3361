"""The pictures of a plan: a data set's test frames, a folder's images, or generated ones."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from edgecount_bench.clips import JPEG_QUALITY, write_jpegs
from edgecount_bench.published import IA_DCCN_TITAN_XP_MS
from edgecount_bench.schema import Clip, Table
from edgecount_runtime.errors import InputError
from edgecount_runtime.media.images import IMAGE_SUFFIXES, Frame, read_image
from edgecount_runtime.media.sources import list_files, spread
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import Card
from edgecount_runtime.results import RESULT_OF_TASK

if TYPE_CHECKING:
    from edgecount.data.samples import DataSet, Sample

FEW = 8
"""Enough for timing. Accuracy takes up to `MANY`."""
MANY = 2000


@dataclass(frozen=True)
class Pictures:
    count: int = FEW
    origin: str = "generated frames"
    paths: list[Path] = field(default_factory=list)
    samples: "list[Sample]" = field(default_factory=list)
    data: "DataSet | None" = None

    @classmethod
    def from_images(cls, source: Path, most: int) -> Self:
        paths = spread(list(list_files(source, IMAGE_SUFFIXES)), most) if source.is_dir() else [source]
        if not paths:
            raise InputError(source, "holds no image")
        return cls(len(paths), "of the user's images", paths)

    @classmethod
    def from_data(cls, root: Path, most: int, *, scored: bool) -> Self:
        from edgecount.data import open_data

        data = open_data(root)
        samples = spread(data.test or data.split("validation") or data.train, most)
        if not samples:
            raise InputError(root, "has no labelled frames; give its images with --input")
        origin = f"{'test' if data.test else 'validation'} frames of {data.name}"
        return cls(len(samples), origin, [sample.path for sample in samples], samples if scored else [], data)

    def write(self, table: Table, folder: Path, size: tuple[int, int] | None = None) -> list[Clip]:
        if table == "resolutions":
            sizes = [size] if size else IA_DCCN_TITAN_XP_MS
            return [_decoded(write_jpegs(self._frames(size), size, folder)) for size in sizes]
        if table == "networks":
            size = size or (640, 480)
            return [write_jpegs(self._frames(size), size, folder)]
        height, width, _ = next(self._frames((1920, 1080))).shape
        size = size or ((1080, 1920) if height > width else (1920, 1080))
        clip = write_jpegs(self._frames(size), size, folder)
        return [clip, _decoded(clip)]

    def truth(self, card: Card) -> list[str | int]:
        """Each picture's count, for a counter on frames that have one; else its level."""
        if (
            not self.samples or not card.trained or not RESULT_OF_TASK[card.task].has_level
        ):  # `eval` scores boxes
            return []
        if self.data and self.data.as_learnt_by(card) is not self.data:  # its fold may have learnt these
            return []
        from edgecount.data.samples import is_scored_by_count

        if is_scored_by_count(card, self.samples):
            return [sample.count for sample in self.samples]
        return [card.labels[sample.level(card.thresholds)] for sample in self.samples]

    def __str__(self) -> str:
        return f"{self.count} {self.origin}, at each input's size and JPEG quality {JPEG_QUALITY}"

    def _frames(self, size: tuple[int, int]) -> Iterator[Frame]:
        if self.paths:
            return (read_image(path).frame for path in self.paths)
        return (generated_frame(seed, *size) for seed in range(self.count))


def _decoded(clip: Clip) -> Clip:
    return msgspec.structs.replace(clip, kind="frame")
