"""The folder of an adaptation, and the record in it from which a stopped one carries on."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgecount.data import find_data
from edgecount.data.labels.orientation import Orientation
from edgecount_runtime.errors import InputError
from edgecount_runtime.files import write_file
from edgecount_runtime.inference.heads import Heads

VERSION = 1
LEARNT, KEPT_OUT = "train", "val"
"""The folders of the frames, named as `train` wants them."""

Points = NDArray[np.float32]
Rows = list[tuple[float, float, Annotated[float, msgspec.Meta(gt=0)], float]]
"""`Heads`, as they are stored."""


class Picked(msgspec.Struct, omit_defaults=True):
    """A frame that was picked, and what each model has found in it so far."""

    name: Annotated[str, msgspec.Meta(pattern=rf"^({LEARNT}|{KEPT_OUT})/\d+\.jpg$")]
    origin: bytes = b""
    """The checksum of the image file that it came from."""
    student: Rows = []
    teacher: Rows | None = None
    pixels: int = 0
    """How many the teacher was fed."""

    @property
    def is_kept_out(self) -> bool:
        return self.name.startswith(KEPT_OUT)


class _Versioned(msgspec.Struct):
    version: int


class Record(_Versioned):
    sources: str
    """A checksum of the sources, and of how frames are taken from them."""
    frames: Annotated[list[Picked], msgspec.Meta(min_length=2)]
    """In the order in which the teacher takes them."""
    student_id: str = ""
    """The weights that found the `student` heads."""


def as_rows(heads: Heads) -> Rows:
    return [(round(x, 1), round(y, 1), round(size, 1), round(mass, 3)) for x, y, size, mass in heads.tolist()]


def as_heads(rows: Rows) -> Heads:
    return np.array(rows, np.float32).reshape(-1, 4)


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.frames, self.exported, self.training = root / "frames", root / "exported", root / "training"
        self.checkpoint = root / "litecount.safetensors"
        self.report, self.pictures = root / "report.md", root / "report.jpg"
        self.scratch = root / ".picking"
        """Holds a live camera's frames, and those that are picked, until all are."""
        self._record, self._labels = root / "adapt.json", self.frames / "labels.csv"

    def read_record(self) -> Record | None:
        """None if nothing was adapted here yet, and nothing is in the way."""
        if not self._record.exists():
            for path in (
                self.frames,
                self.exported,
                self.training,
                self.checkpoint,
                self.report,
                self.pictures,
            ):
                if path.exists():
                    raise InputError(path, "is there already, and is not from `adapt`; choose another --out")
            return None
        content = self._record.read_bytes()
        try:
            if (version := msgspec.json.decode(content, type=_Versioned).version) > VERSION:
                raise InputError(self._record, f"has version {version}; upgrade edgecount to open it")
            return msgspec.json.decode(content, type=Record)
        except msgspec.DecodeError as error:
            raise InputError(self._record, f"is damaged: {error}") from error

    def write_record(self, record: Record) -> None:
        write_file(self._record, msgspec.json.encode(record))

    def read_labels(self) -> dict[str, Points]:
        """The user's own, by the frames' names."""
        data = find_data(self.frames)
        samples = data.split("all") if data else []
        return {sample.path.relative_to(self.frames).as_posix(): sample.points for sample in samples}

    def write_labels(self, labels: Mapping[str, Points]) -> None:
        table = csv.writer(text := io.StringIO(), lineterminator="\n")
        table.writerow(("image", "x", "y", "image_width", "image_height"))
        for name, points in sorted(labels.items()):
            size = Orientation.of(self.frames / name).upright_size
            places = dict.fromkeys((f"{x:.1f}", f"{y:.1f}") for x, y in points.clip(0.1, size))
            table.writerows((name, *place, *size) for place in places or [("", "")])
        if labels:
            write_file(self._labels, text.getvalue().encode())
        else:
            self._labels.unlink(missing_ok=True)
