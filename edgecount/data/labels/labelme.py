"""LabelMe: one JSON file for each image."""

from functools import partial
from pathlib import Path

import msgspec

from edgecount.data.labels.marks import NOT_A_PERSON, Labelled, Mark, box_around, stated_size


class _Shape(msgspec.Struct):
    points: list[tuple[float, float]]
    label: str | None = None
    shape_type: str | None = None


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str = ""
    image_width: int | None = None
    image_height: int | None = None


def read(path: Path, content: object) -> list[Labelled]:
    file = msgspec.convert(content, _File, strict=False)
    size = stated_size(file.image_width, file.image_height)
    marks = [mark for number, shape in enumerate(file.shapes) for mark in _marks(number, shape)]
    return [Labelled(path, "imagePath", file.image_path or path.stem, size, marks=marks)]


def _marks(number: int, shape: _Shape) -> list[Mark]:
    mark = partial(Mark, f"shapes[{number}]", shape.label or "")
    if not shape.points or shape.shape_type in ("line", "linestrip"):
        return [mark(fault=NOT_A_PERSON)]
    if shape.shape_type in ("point", "points"):
        return list(map(mark, shape.points))
    if shape.shape_type == "circle":
        return [mark(shape.points[0])]  # its centre
    return [mark(box_around(shape.points))]
