"""COCO: one JSON file for many images."""

import math
from pathlib import Path
from typing import Any

import msgspec

from edgecount.data.labels.marks import Labelled, Mark, box_around, stated_size
from edgecount_runtime.errors import InputError

Id = int | float | str

FEW_IMAGES = 5
"""From so many on, exactly one person in each is not chance."""


class _Image(msgspec.Struct):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Annotation(msgspec.Struct):
    image_id: Id
    category_id: Id | None = None
    bbox: list[float] | None = None
    keypoints: list[float] | None = None
    iscrowd: float | bool | None = None


class _Category(msgspec.Struct):
    id: Id
    name: str | None = None
    supercategory: str | None = None


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation] | None
    categories: list[_Category] | None = None
    info: Any = None


def read(path: Path, content: object) -> list[Labelled]:
    coco = msgspec.convert(content, _Coco, strict=False)
    categories, annotations = coco.categories or [], coco.annotations or []
    _refuse_merged_points(path, coco)
    kinds = {_key(category.id): category.name or "" for category in categories}
    # Roboflow lists the parent of its classes as one more class.
    parents = {category.supercategory for category in categories if category.supercategory != category.name}
    classes = tuple(name for name in kinds.values() if name and name not in parents)
    images: dict[str, Labelled] = {}
    for number, image in enumerate(coco.images):
        if _key(image.id) in images:
            raise InputError(path, f"images[{number}]: another image has the id {image.id!r}")
        if not math.isfinite((image.width or 0) + (image.height or 0)):
            raise InputError(path, f"images[{number}]: the size is not a number")
        size = stated_size(image.width, image.height)
        images[_key(image.id)] = Labelled(
            path, f"images[{number}]", image.file_name, size, classes=classes, format="coco"
        )
    for number, item in enumerate(annotations):
        place, category = f"annotations[{number}]", _key(item.category_id)
        if _key(item.image_id) not in images:
            raise InputError(path, f"{place}: no image has the id {item.image_id!r}")
        images[_key(item.image_id)].marks.append(_mark(place, kinds.get(category, category), item))
    return list(images.values())


def _key(value: Id | None) -> str:
    """One file may write an id as 7, 7.0 and "7"."""
    return "" if value is None else str(value).removesuffix(".0")


def _mark(place: str, kind: str, item: _Annotation) -> Mark:
    if item.iscrowd:
        return Mark(place, kind, fault="an `iscrowd` region has no count; mark each person in it")
    match item.keypoints, item.bbox:
        case [x, y] | [x, y, 1 | 2], _:
            return Mark(place, kind, (x, y))
        case _, [x, y, width, height] if x or y or width or height:
            return Mark(place, kind, (x, y, x + width, y + height))
    return Mark(place, kind, fault="needs a `bbox` of four numbers, or one point in `keypoints`")


def _refuse_merged_points(path: Path, coco: _Coco) -> None:
    """Label Studio exports an image's points as one pose, which keeps only the last point of each class."""
    items = coco.annotations or []
    if not items or len({_key(item.image_id) for item in items}) < len(items):
        return
    from_label_studio = "Label Studio" in str(coco.info) or any(
        category.name == category.supercategory == "default" for category in coco.categories or []
    )
    if all(map(_is_only_points, items)) and (from_label_studio or len(items) >= FEW_IMAGES):
        raise InputError(
            path,
            "has exactly one person in each image: Label Studio's COCO export of points drops the others; "
            "export as JSON instead",
        )


def _is_only_points(item: _Annotation) -> bool:
    """Its box, if it has one, was computed from the points and not drawn."""
    values = item.keypoints or []
    triples = zip(values[::3], values[1::3], values[2::3], strict=False)
    if not (points := [(x, y) for x, y, visible in triples if visible]):
        return False
    x1, y1, x2, y2 = Mark("", "", box_around(points)).box
    return not any(item.bbox or []) or item.bbox == [x1, y1, x2 - x1, y2 - y1]
