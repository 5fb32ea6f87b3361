"""Labels as a table: an image's name, and a point or a box, on each row."""

import csv
import math
import re
from pathlib import Path, PurePath
from typing import NamedTuple

from edgecount.data.labels.marks import Coordinates, Labelled, Mark, read_labels, stated_size
from edgecount.data.samples import SPLIT_OF_FOLDER
from edgecount_runtime.errors import InputError
from edgecount_runtime.media.images import IMAGE_SUFFIXES
from edgecount_runtime.tables import plain_number, possible_headers, refuse_thousands_comma

_NAMES = {
    "image": "image imagename imagepath imagefile img file filename filepath path frame",
    "kind": "class classname label labelname category categoryname",
    "kind_id": "classid categoryid",
    "split": "split subset",
    "x": "x bboxx",
    "y": "y bboxy",
    "x1": "x1 xmin left",
    "y1": "y1 ymin top",
    "x2": "x2 xmax right",
    "y2": "y2 ymax bottom",
    "w": "w width bboxwidth",
    "h": "h height bboxheight",
    "image_w": "imagewidth imgwidth",
    "image_h": "imageheight imgheight",
}
_COLUMN_OF_NAME = {name: column for column, names in _NAMES.items() for name in names.split()}
_SHAPES = ("x1", "y1", "x2", "y2"), ("x1", "y1", "w", "h"), ("x", "y", "w", "h"), ("x", "y")

_WITHOUT_HEADER = (
    ["kind", "x", "y", "image", "image_w", "image_h"],  # makesense's points
    ["kind", "x", "y", "w", "h", "image", "image_w", "image_h"],  # its boxes
    ["image", "x1", "y1", "x2", "y2", "kind"],  # Roboflow's "RetinaNet Keras"
)
_PERCENT = re.compile("%|percent|pct")


class _Table(NamedTuple):
    first_row: int
    delimiter: str
    columns: list[str]
    shape: tuple[str, ...]
    header: list[str] | None = None
    in_percent: bool = False


def read(path: Path) -> list[Labelled] | None:
    """None for a table of something else."""
    lines = read_labels(path, 128).splitlines(keepends=True)
    for line, delimiter, cells in possible_headers(lines):
        if table := _from_header(path, line, delimiter, cells) or _without_header(lines, delimiter, cells):
            return _read_rows(path, lines, table)
    return None


def _shape(columns: list[str]) -> tuple[str, ...]:
    return next((shape for shape in _SHAPES if {"image", *shape} <= set(columns)), ())


def _from_header(path: Path, line: int, delimiter: str, names: list[str]) -> _Table | None:
    plain = [re.sub("percent|pct|pixels?|px|[^a-z0-9]", "", name.casefold()) for name in names]
    columns = [_COLUMN_OF_NAME.get(name, "") for name in plain]
    if not (shape := _shape(columns)):
        return None
    for column in "image", "kind", *shape:
        if len(twins := [name for name, at in zip(names, columns, strict=True) if at == column]) > 1:
            raise InputError(path, f"could mean {' or '.join(map(repr, twins))}; keep one")
    in_percent = any(_PERCENT.search(names[columns.index(column)].casefold()) for column in shape)
    return _Table(line + 1, delimiter, columns, shape, [name.strip() for name in names], in_percent)


def _without_header(lines: list[str], delimiter: str, cells: list[str]) -> _Table | None:
    """A tool's table is known by where the image's name stands among the numbers of a row."""
    for columns in _WITHOUT_HEADER:
        if len(cells) >= len(columns) and not any(cells[len(columns) :]):
            values = dict(zip(columns, map(str.strip, cells), strict=False))
            image, _ = values.pop("image"), values.pop("kind")
            has_numbers = all(re.fullmatch(r"[-+.,\deE]*", value) for value in values.values())
            if has_numbers and (suffix := PurePath(image).suffix.lower()) in IMAGE_SUFFIXES:
                # An earlier line that names an image is a faulty row, not a title.
                first = next((at for at, line in enumerate(lines) if suffix in line.lower()), 0)
                return _Table(first, delimiter, columns, _shape(columns))
    return None


def _read_rows(path: Path, lines: list[str], table: _Table) -> list[Labelled]:
    first, delimiter, columns, shape, header, in_percent = table
    images: dict[str, Labelled] = {}
    decimal_marks: set[str] = set()
    rows = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            place, cells = f"row {first + rows.line_num}", [cell.strip() for cell in row]
            if any(cells[len(columns) :]):
                raise ValueError("it has more cells than the header" if header else "it has too many cells")
            if not any(cells) or cells == header:  # tables that were joined repeat their header
                continue
            values = dict(zip(columns, cells, strict=False))
            if not (name := values.get("image")):
                raise ValueError("it names no image")
            entry = images.setdefault(name, Labelled(path, place, name, relative=in_percent, format="csv"))
            _set_split(entry, values.get("split", "").lower())
            if not any(texts := [values.get(column, "") for column in shape]) or _is_placeholder(texts):
                continue
            mark = Mark(place, values.get("kind") or values.get("kind_id", ""), _coordinates(shape, texts))
            entry.marks.append(mark.scaled(0.01, 0.01) if in_percent else mark)
            decimal_marks.update(re.findall("[.,]", "".join(texts)))
            if len(decimal_marks) > 1:
                raise ValueError("the numbers have both points and commas; write no thousands separator")
            if not in_percent:
                entry.size = _image_size(values, shape, mark) or entry.size
    except (ValueError, csv.Error) as error:
        raise InputError(path, f"row {first + rows.line_num}: {error}") from error
    return list(images.values())


def _set_split(entry: Labelled, written: str) -> None:
    if not written:
        return
    if written not in SPLIT_OF_FOLDER:
        raise ValueError(f"the split {written!r} is none of train, val and test")
    if entry.split not in ("", SPLIT_OF_FOLDER[written]):
        raise ValueError(f"{entry.image!r} is in two splits, {entry.split} and {SPLIT_OF_FOLDER[written]}")
    entry.split = SPLIT_OF_FOLDER[written]


def _is_placeholder(texts: list[str]) -> bool:
    """Scripts write `-1,-1` or `0,0,0,0` on the row of an empty frame."""
    first, *rest = map(plain_number, texts)
    return first <= 0 and all(value == first for value in rest)


def _image_size(values: dict[str, str], shape: tuple[str, ...], mark: Mark) -> tuple[int, int] | None:
    if values.get("image_w") and values.get("image_h"):
        return stated_size(_number(values["image_w"]), _number(values["image_h"]))
    # Beside the corners, a width and height are the box's size or else the image's.
    if "x2" in shape and values.get("w") and values.get("h"):
        size = _number(values["w"]), _number(values["h"])
        return stated_size(*size) if math.dist(size, mark.size) > 2 else None
    return None


def _coordinates(shape: tuple[str, ...], texts: list[str]) -> Coordinates:
    x, y, *rest = map(_number, texts)
    if not rest:
        return x, y
    return (x, y, x + rest[0], y + rest[1]) if "w" in shape else (x, y, rest[0], rest[1])


def _number(text: str) -> float:
    if plain_number(text) < 10:  # images are thousands of pixels wide, not tens of thousands
        refuse_thousands_comma(text)
    return plain_number(text)
