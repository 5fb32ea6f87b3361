"""What a label file says, in whatever format, before it is checked against the images."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from edgecount_runtime.errors import InputError

Coordinates = tuple[float, float] | tuple[float, float, float, float]
"""A point, or a box's corners as x1, y1, x2, y2."""


class Mark(NamedTuple):
    place: str
    """Where in the file, such as `row 7`."""
    kind: str
    coordinates: Coordinates = (0, 0)
    fault: str = ""
    """Why it cannot stand for a person, which matters only if its class is counted."""

    @property
    def centre(self) -> tuple[float, float]:
        return (self.coordinates[0] + self.coordinates[-2]) / 2, (
            self.coordinates[1] + self.coordinates[-1]
        ) / 2

    @property
    def size(self) -> tuple[float, float]:
        return self.coordinates[-2] - self.coordinates[0], self.coordinates[-1] - self.coordinates[1]


@dataclass
class Labelled:
    """One image's labels. With no marks, it has nobody in it."""

    file: Path
    place: str
    image: str
    size: tuple[int, int] | None = None
    """The image's size as the labelling tool saw it, if the file says."""
    split: str = ""
    classes: tuple[str, ...] = ()
    """Those that the file declares, used or not."""
    marks: list[Mark] = field(default_factory=list)

    def error(self, cause: str, mark: Mark | None = None) -> InputError:
        return InputError(self.file, f"{(mark or self).place}: {cause}")


def read_labels(path: Path, most_megabytes: int) -> str:
    try:
        if path.stat().st_size > most_megabytes * 2**20:
            raise InputError(path, f"is past the limit of {most_megabytes} MB")
        text = path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(path, error) from error
    if "\0" in text:
        raise InputError(path, "is not UTF-8 text; save it as that (in Excel, as CSV UTF-8)")
    return text
