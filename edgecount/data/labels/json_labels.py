"""Telling the JSON formats apart."""

from pathlib import Path

import msgspec

from edgecount.data.labels import coco, createml, label_studio, labelme
from edgecount.data.labels.marks import Labelled, read_labels
from edgecount_runtime.errors import InputError

_SIGNS = '"annotations"', '"shapes"', '"annotation_id"', '"original_width"'


def read(path: Path) -> list[Labelled] | None:
    """None for JSON of something else."""
    text = read_labels(path, 512)
    if not any(sign in text for sign in _SIGNS):
        return None
    try:
        match content := msgspec.json.decode(text):
            case {"annotations": _, "data": _}:
                return label_studio.read(path, [content])
            case {"annotations": _}:
                return coco.read(path, content)
            case {"shapes": _}:
                return labelme.read(path, content)
            case [{"annotations": _, "data": _}, *_]:
                return label_studio.read(path, content)
            case [{"annotations": _, "image": _}, *_]:
                return createml.read(path, content)
            case [dict(), *_]:
                return label_studio.read_minimal(path, content)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(path, error) from error
    return None
