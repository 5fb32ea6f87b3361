"""Apple's Create ML, which Roboflow also writes: a JSON list of images, with boxes given by their centres."""

from pathlib import Path

import msgspec

from edgecount.data.labels.marks import Labelled, Mark, box_at


class _Box(msgspec.Struct):
    x: float
    y: float
    width: float
    height: float


class _Annotation(msgspec.Struct):
    coordinates: _Box
    label: str = ""


class _Image(msgspec.Struct):
    image: str
    annotations: list[_Annotation]


def read(path: Path, content: object) -> list[Labelled]:
    entries = []
    for number, image in enumerate(msgspec.convert(content, list[_Image], strict=False)):
        marks = [
            Mark(
                f"[{number}].annotations[{at}]",
                item.label,
                box_at(*msgspec.structs.astuple(item.coordinates)),
            )
            for at, item in enumerate(image.annotations)
        ]
        entries.append(Labelled(path, f"[{number}]", image.image, marks=marks))
    return entries
