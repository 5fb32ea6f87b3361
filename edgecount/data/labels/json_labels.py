"""Labels as COCO's one file for many images, or as LabelMe's one file for each."""

from functools import partial
from pathlib import Path

import msgspec

from edgecount.data.labels.marks import Labelled, Mark, read_labels
from edgecount_runtime.errors import InputError

Id = int | str


class _Image(msgspec.Struct):
    id: Id
    file_name: str
    width: int = 0
    height: int = 0


class _Annotation(msgspec.Struct):
    image_id: Id
    category_id: Id = ""
    bbox: list[float] | None = None
    keypoints: list[float] | None = None
    iscrowd: int | bool = 0


class _Category(msgspec.Struct):
    id: Id
    name: str


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


class _Shape(msgspec.Struct):
    points: list[tuple[float, float]]
    label: str = ""
    shape_type: str | None = None


class _LabelMe(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str = ""
    image_width: int | None = None
    image_height: int | None = None


def read(path: Path) -> list[Labelled] | None:
    """None for JSON of something else."""
    text = read_labels(path, 512)
    if '"annotations"' not in text and '"shapes"' not in text:
        return None
    try:
        content = msgspec.json.decode(text)
        keys = content.keys() if isinstance(content, dict) else ()
        if "annotations" in keys:
            return _coco(path, msgspec.convert(content, _Coco, strict=False))
        return (
            [_labelme(path, msgspec.convert(content, _LabelMe, strict=False))] if "shapes" in keys else None
        )
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(path, error) from error


def _coco(path: Path, coco: _Coco) -> list[Labelled]:
    kinds = {category.id: category.name for category in coco.categories}
    classes = tuple(kinds.values())
    images: dict[Id, Labelled] = {}
    for number, image in enumerate(coco.images):
        if image.id in images:
            raise InputError(path, f"images[{number}]: another image has the id {image.id!r}")
        size = _size(image.width, image.height)
        images[image.id] = Labelled(path, f"images[{number}]", image.file_name, size, classes=classes)
    for number, item in enumerate(coco.annotations):
        place = f"annotations[{number}]"
        if item.image_id not in images:
            raise InputError(path, f"{place}: no image has the id {item.image_id!r}")
        images[item.image_id].marks.append(
            _coco_mark(place, kinds.get(item.category_id, str(item.category_id)), item)
        )
    return list(images.values())


def _coco_mark(place: str, kind: str, item: _Annotation) -> Mark:
    if item.iscrowd:
        return Mark(place, kind, fault="an `iscrowd` region has no count; mark each person in it")
    match item.keypoints, item.bbox:
        case [x, y] | [x, y, 1 | 2], _:
            return Mark(place, kind, (x, y))
        case _, [x, y, width, height] if x or y or width or height:
            return Mark(place, kind, (x, y, x + width, y + height))
    return Mark(place, kind, fault="needs a `bbox` of four numbers, or one point in `keypoints`")


def _labelme(path: Path, file: _LabelMe) -> Labelled:
    size = _size(file.image_width, file.image_height)
    marks = [mark for number, shape in enumerate(file.shapes) for mark in _labelme_marks(number, shape)]
    return Labelled(path, "imagePath", file.image_path or path.stem, size, marks=marks)


def _labelme_marks(number: int, shape: _Shape) -> list[Mark]:
    mark = partial(Mark, f"shapes[{number}]", shape.label)
    if not shape.points or shape.shape_type in ("line", "linestrip"):
        return [mark(fault="a person must be a point, a rectangle, a circle or a polygon")]
    if shape.shape_type in ("point", "points"):
        return list(map(mark, shape.points))
    if shape.shape_type == "circle":
        return [mark(shape.points[0])]  # its centre
    across, down = zip(*shape.points, strict=True)
    return [mark((min(across), min(down), max(across), max(down)))]


def _size(width: int | None, height: int | None) -> tuple[int, int] | None:
    return (width, height) if width and height else None
