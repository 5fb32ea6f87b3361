"""What a label file says, in whatever format, before it is checked against the images."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from edgecount_runtime.errors import InputError

Coordinates = tuple[float, float] | tuple[float, float, float, float]
"""A point, or a box's corners as x1, y1, x2, y2."""
Size = tuple[int, int]

NOT_A_PERSON = "a person must be a point, a box, an ellipse or a polygon"


class Mark(NamedTuple):
    place: str
    """Where in the file, such as `row 7`."""
    kind: str
    """Its class, or nothing where the file gives none."""
    coordinates: Coordinates = (0, 0)
    fault: str = ""
    """Why it cannot stand for a person, which matters only if its class is counted."""
    part: Literal["head", "body", ""] = ""
    """What the box is drawn around, where more than its shape tells."""

    @property
    def is_box(self) -> bool:
        return len(self.coordinates) == 4

    @property
    def box(self) -> tuple[float, float, float, float]:
        """A point's box has no size."""
        return self.coordinates[0], self.coordinates[1], self.coordinates[-2], self.coordinates[-1]

    @property
    def centre(self) -> tuple[float, float]:
        x1, y1, x2, y2 = self.box
        return (x1 + x2) / 2, (y1 + y2) / 2

    @property
    def size(self) -> tuple[float, float]:
        x1, y1, x2, y2 = self.box
        return x2 - x1, y2 - y1

    def scaled(self, across: float, down: float) -> "Mark":
        x1, y1, x2, y2 = self.box
        start = x1 * across, y1 * down
        return self._replace(coordinates=(*start, x2 * across, y2 * down) if self.is_box else start)


@dataclass
class Labelled:
    """One image's labels. With no marks, it has nobody in it."""

    file: Path
    place: str
    image: str
    size: Size | None = None
    """The image's size as the labelling tool saw it, if the file says."""
    split: str = ""
    classes: tuple[str, ...] = ()
    """Those that the file declares, used or not."""
    marks: list[Mark] = field(default_factory=list)
    other_names: tuple[str, ...] = ()
    """To try if there is no such `image`."""
    optional: bool = False
    """The image may be missing, as some of a video's frames may."""
    relative: bool = False
    """The coordinates are shares of the image's width and height."""
    format: Literal["csv", "coco", ""] = ""
    """Named where the checks treat a format in its own way."""

    def error(self, cause: str, mark: Mark | None = None) -> InputError:
        return InputError(self.file, f"{(mark or self).place}: {cause}")


def box_around(points: Iterable[Sequence[float]]) -> Coordinates:
    across, down = zip(*points, strict=True)
    return min(across), min(down), max(across), max(down)


def box_at(centre_x: float, centre_y: float, width: float, height: float) -> Coordinates:
    return centre_x - width / 2, centre_y - height / 2, centre_x + width / 2, centre_y + height / 2


def stated_size(width: float | None, height: float | None) -> Size | None:
    """Tools write 0 or null for a size that they do not know."""
    return (round(width), round(height)) if width and height else None


def read_bytes(path: Path, most_megabytes: int) -> bytes:
    try:
        if path.stat().st_size > most_megabytes * 2**20:
            raise InputError(path, f"is past the limit of {most_megabytes} MB")
        return path.read_bytes()
    except OSError as error:
        raise InputError(path, error) from error


def read_labels(path: Path, most_megabytes: int) -> str:
    text = read_bytes(path, most_megabytes).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(path, "is not UTF-8 text; save it as that (in Excel, as CSV UTF-8)")
    return text
