"""PETS2009: the first view of each sequence, with its `PETS2009-*.xml` boxes (CVML)."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from edgecount.data.files import as_points, images_in
from edgecount.data.samples import DataSet, Sample, head_of_body
from edgecount_runtime.errors import InputError, describe
from edgecount_runtime.media.sources import list_files

TRAIN_SHARE = 0.7

# Two recordings can share a time, so the two folders above it are part of the key.
_FOLDER_OF_LABELS = {
    "pets2009-s1l1-1": "s1/l1/time_13-57",
    "pets2009-s1l1-2": "s1/l1/time_13-59",
    "pets2009-s1l2-1": "s1/l2/time_14-06",
    "pets2009-s1l2-2": "s1/l2/time_14-31",
    "pets2009-s2l1": "s2/l1/time_12-34",
    "pets2009-s2l2": "s2/l2/time_14-55",
    "pets2009-s2l3": "s2/l3/time_14-41",
    "pets2009-s3mf1": "s3/multiple_flow/time_12-43",
}


def read(root: Path) -> DataSet | None:
    label_files = {
        path.stem.lower(): path
        for path in list_files(root, {".xml"})
        if path.stem.lower() in _FOLDER_OF_LABELS
    }
    if not label_files:
        return None
    views: dict[Path, list[Path]] = {}
    for image in images_in(root):
        views.setdefault(image.parent, []).append(image)
    train: list[Sample] = []
    test: list[Sample] = []
    for name, labels in label_files.items():
        ending = f"{_FOLDER_OF_LABELS[name]}/view_001"
        for view, images in views.items():
            if view.absolute().as_posix().lower().endswith(ending) or len(views) == len(label_files) == 1:
                heads = _heads(labels)
                for image in images:
                    number = image.stem.lower().removeprefix("frame_")
                    if not number.isdecimal() or int(number) not in heads:
                        raise InputError(image, f"is not one of the frames in {labels.name}")
                    split = train if int(number) < TRAIN_SHARE * len(heads) else test
                    split.append(Sample(image, heads[int(number)]))
    if not train and not test:
        raise InputError(root, "has PETS2009 labels, but no frames in folders like S1/L1/Time_13-57/View_001")
    return DataSet("PETS2009", train, test, scenes="one camera over a campus crossing")


def _heads(labels: Path) -> dict[int, NDArray[np.float32]]:
    try:
        return {
            int(frame.attrib["number"]): as_points([_head(box.attrib) for box in frame.iter("box")], labels)
            for frame in ElementTree.parse(labels).iter("frame")
        }
    except InputError:
        raise
    except (OSError, ElementTree.ParseError, KeyError, ValueError) as error:
        raise InputError(labels, f"cannot be read as CVML boxes: {describe(error)}") from error


def _head(box: dict[str, str]) -> tuple[float, float]:
    return head_of_body(float(box["xc"]), float(box["yc"]), float(box["h"]))
