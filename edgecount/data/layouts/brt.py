"""Beijing BRT: `train/` and `test/`, each with `frame/*.jpg` and `ground_truth/*.mat`."""

import re
from dataclasses import replace
from pathlib import Path

from edgecount.data.files import as_points, children, labelled_images, read_mat, read_splits
from edgecount.data.samples import DataSet, Sample

SCENES = "fixed cameras that look down along Beijing bus platforms, in portrait"
_BRT_NAME = re.compile(r"[12]-201[67]\d{10}")


def read(root: Path) -> DataSet | None:
    data = read_splits(root, _split)
    if not data.split("all"):
        return None
    # Users keep their own head points in this layout too, and their card must not name Beijing.
    if all(_BRT_NAME.fullmatch(sample.path.stem) for sample in data.split("all")):
        return replace(data, name="Beijing BRT", scenes=SCENES)
    return data


def _split(folder: Path) -> list[Sample]:
    parts = children(folder)
    if not {"frame", "ground_truth"} <= parts.keys():
        return []
    pairs = labelled_images(parts["frame"], parts["ground_truth"], "{}.mat")
    return [Sample(image, as_points(read_mat(label, "loc"), label)) for image, label in pairs]
