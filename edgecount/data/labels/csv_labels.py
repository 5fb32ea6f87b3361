"""Labels as a table: an image's name, and a point or a box, on each row."""

import csv
import math
import re
from pathlib import Path

from edgecount.data.labels.marks import Coordinates, Labelled, Mark, read_labels
from edgecount.data.samples import SPLIT_OF_FOLDER
from edgecount_runtime.errors import InputError
from edgecount_runtime.tables import plain_number, possible_headers, refuse_thousands_comma

_NAMES = {
    "image": "image imagename imagepath imagefile img file filename filepath path frame",
    "kind": "class classname label labelname category categoryname",
    "kind_id": "classid categoryid",
    "split": "split",
    "x": "x bboxx",
    "y": "y bboxy",
    "x1": "x1 xmin left",
    "y1": "y1 ymin top",
    "x2": "x2 xmax right",
    "y2": "y2 ymax bottom",
    "w": "w width bboxwidth",
    "h": "h height bboxheight",
}
_COLUMN_OF_NAME = {name: column for column, names in _NAMES.items() for name in names.split()}
_SHAPES = ("x1", "y1", "x2", "y2"), ("x1", "y1", "w", "h"), ("x", "y", "w", "h"), ("x", "y")


def read(path: Path) -> list[Labelled] | None:
    """None for a table of something else."""
    lines = read_labels(path, 128).splitlines(keepends=True)
    for line, delimiter, names in possible_headers(lines):
        columns = [_COLUMN_OF_NAME.get(re.sub("[^a-z0-9]", "", name.casefold()), "") for name in names]
        shape = next((shape for shape in _SHAPES if {"image", *shape} <= set(columns)), None)
        if shape:
            for column in "image", "kind", *shape:
                if len(twins := [name for name, at in zip(names, columns, strict=True) if at == column]) > 1:
                    raise InputError(path, f"could mean {' or '.join(map(repr, twins))}; keep one")
            return _read_rows(path, lines, line + 1, delimiter, columns, shape)
    return None


def _read_rows(
    path: Path, lines: list[str], first: int, delimiter: str, columns: list[str], shape: tuple[str, ...]
) -> list[Labelled]:
    images: dict[str, Labelled] = {}
    decimal_marks: set[str] = set()
    rows = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in rows:
            place, cells = f"row {first + rows.line_num}", [cell.strip() for cell in row]
            if any(cells[len(columns) :]):
                raise ValueError("it has more cells than the header")
            if not any(cells):
                continue
            values = dict(zip(columns, cells, strict=False))
            if (split := values.get("split", "").lower()) and split not in SPLIT_OF_FOLDER:
                raise ValueError(f"the split {split!r} is none of train, val and test")
            if not (name := values.get("image")):
                raise ValueError("it names no image")
            labelled = images.setdefault(name, Labelled(path, place, name, split=split))
            if any(texts := [values.get(column, "") for column in shape]):
                labelled.marks.append(
                    mark := Mark(
                        place, values.get("kind") or values.get("kind_id", ""), _coordinates(shape, texts)
                    )
                )
                decimal_marks.update(re.findall("[.,]", "".join(texts)))
                if len(decimal_marks) > 1:
                    raise ValueError("the numbers have both points and commas; write no thousands separator")
                if "x2" in shape and values.get("w") and values.get("h"):
                    width, height = _number(values["w"]), _number(values["h"])
                    # Beside the corners, these are the box's size or else the image's.
                    if math.dist((width, height), mark.size) > 2:
                        labelled.size = round(width), round(height)
    except (ValueError, csv.Error) as error:
        raise InputError(path, f"row {first + rows.line_num}: {error}") from error
    return list(images.values())


def _coordinates(shape: tuple[str, ...], texts: list[str]) -> Coordinates:
    x, y, *rest = map(_number, texts)
    if not rest:
        return x, y
    return (x, y, x + rest[0], y + rest[1]) if "w" in shape else (x, y, rest[0], rest[1])


def _number(text: str) -> float:
    if plain_number(text) < 10:  # images are thousands of pixels wide, not tens of thousands
        refuse_thousands_comma(text)
    return plain_number(text)
