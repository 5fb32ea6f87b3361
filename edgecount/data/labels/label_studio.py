"""Label Studio's JSON and JSON-MIN exports. Coordinates are percentages of the image's sides."""

import cmath
import logging
import math
from collections import defaultdict
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec

from edgecount.data.labels.marks import NOT_A_PERSON, Coordinates, Labelled, Mark, box_around, box_at
from edgecount_runtime.errors import InputError
from edgecount_runtime.media.images import IMAGE_SUFFIXES

Fields = dict[str, Any]

log = logging.getLogger(__name__)


class _Result(msgspec.Struct):
    value: Fields = {}
    original_width: float | None = None
    original_height: float | None = None


class _Annotation(msgspec.Struct):
    result: list[_Result] | None = None
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    updated_at: str | None = None


class _Task(msgspec.Struct):
    data: Fields
    annotations: list[_Annotation] = []


class _Shape(msgspec.Struct, frozen=True, rename={"radius_x": "radiusX", "radius_y": "radiusY"}):
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    radius_x: float | None = None
    radius_y: float | None = None
    rotation: float | None = None
    points: tuple[tuple[float, float], ...] = ()
    original_width: float | None = None
    original_height: float | None = None


class _Version(NamedTuple):
    """One annotator's work on one image."""

    number: int
    image: str
    rank: tuple[bool, str]
    regions: list[Fields]


def read(path: Path, content: object) -> list[Labelled]:
    versions = []
    for number, task in enumerate(msgspec.convert(content, list[_Task], strict=False)):
        for item in task.annotations:
            if not item.was_cancelled:
                regions = [
                    one.value | {"original_width": one.original_width, "original_height": one.original_height}
                    for one in item.result or []
                ]
                rank = bool(item.ground_truth), item.updated_at or ""
                versions.append(_Version(number, _image(path, number, task.data), rank, regions))
    return _entries(path, versions)


def read_minimal(path: Path, content: object) -> list[Labelled] | None:
    """JSON-MIN has a flat record for each annotation, with the regions under names that the project chose."""
    records = msgspec.convert(content, list[Fields])
    if not any("annotation_id" in record or _regions(record) for record in records):
        return None
    versions = [
        _Version(
            number, _image(path, number, record), (False, str(record.get("updated_at"))), _regions(record)
        )
        for number, record in enumerate(records)
        if record.get("annotation_id") or _regions(record)  # else nobody has labelled the task yet
    ]
    return _entries(path, versions)


def _regions(record: Fields) -> list[Fields]:
    items = [item for value in record.values() if isinstance(value, list) for item in value]
    return [item for item in items if isinstance(item, dict) and "original_width" in item]


def _image(path: Path, number: int, data: Fields) -> str:
    """The file in an address such as `/data/upload/3/ab12cd34-a.jpg` or `/data/local-files/?d=door/a.jpg`."""
    for value in data.get("image"), *data.values():
        if isinstance(value, str):
            name = unquote(value.partition("?d=")[2] or value.partition("?")[0])
            if PurePosixPath(name).suffix.lower() in IMAGE_SUFFIXES:
                return name
    raise InputError(path, f"[{number}]: the task names no image file; label frames, not a video")


def _entries(path: Path, versions: list[_Version]) -> list[Labelled]:
    if not versions:
        raise InputError(
            path, "has no submitted annotation; in Label Studio, submit each task before exporting"
        )
    chosen = {version.image: version for version in sorted(versions, key=lambda version: version.rank)}
    if len(chosen) < len(versions):
        log.warning("%s: of an image's several annotations, took the ground truth, or else the latest", path)
    return [
        Labelled(path, f"[{number}]", image, marks=_marks(f"[{number}]", regions), relative=True)
        for number, image, _, regions in chosen.values()
    ]


def _marks(place: str, regions: list[Fields]) -> list[Mark]:
    # A region is listed again for each further control that describes it, such as its labels or a choice.
    labels: dict[_Shape, list[str]] = defaultdict(list)
    marks = []
    for region in regions:
        lists = (value for key, value in region.items() if key.endswith("labels"))
        names = [name for value in lists for name in msgspec.convert(value, list[str])]
        if "rle" in region:
            marks.append(Mark(place, names[0] if names else "", fault=NOT_A_PERSON))
        else:
            labels[msgspec.convert(region, _Shape, strict=False)] += names
    for shape, names in labels.items():
        if coordinates := _coordinates(shape):
            marks.append(Mark(place, names[0] if names else "", coordinates).scaled(0.01, 0.01))
    return marks


def _coordinates(shape: _Shape) -> Coordinates | None:
    """None for what is said of the whole image."""
    if shape.points:
        return box_around(shape.points)
    if shape.x is None or shape.y is None:
        return None
    if shape.radius_x is not None and shape.radius_y is not None:
        return box_at(shape.x, shape.y, 2 * shape.radius_x, 2 * shape.radius_y)
    if shape.width is None or shape.height is None:
        return shape.x, shape.y  # a point's `width` is only that of its dot
    # A rectangle turns about its top left corner, in pixels.
    aspect = (shape.original_width or 1) / (shape.original_height or 1)
    turn = cmath.exp(1j * math.radians(shape.rotation or 0))
    corners = [turn * complex(x * aspect, y) for x in (0, shape.width) for y in (0, shape.height)]
    return box_around((shape.x + corner.real / aspect, shape.y + corner.imag) for corner in corners)
