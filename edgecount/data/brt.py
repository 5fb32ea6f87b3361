"""Beijing BRT: `train/` and `test/`, each with `frame/*.jpg` and `ground_truth/*.mat`."""

import re
from pathlib import Path

from edgecount.data.files import as_points, children, labelled_images, read_mat
from edgecount.data.samples import DataSet, Sample

SCENES = "fixed cameras that look down along Beijing bus platforms, in portrait"
_BRT_NAME = re.compile(r"[12]-201[67]\d{10}")


def read(root: Path) -> DataSet | None:
    folders = children(root)
    train, test = (_split(folders[name]) if name in folders else None for name in ("train", "test"))
    if train is None and test is None:
        return None
    train, test = train or [], test or []
    # Users keep their own head points in this layout too, and their card must not name Beijing.
    if all(_BRT_NAME.fullmatch(sample.path.stem) for sample in train + test):
        return DataSet("Beijing BRT", train, test, scenes=SCENES)
    return DataSet(root.resolve().name, train, test)


def _split(folder: Path) -> list[Sample] | None:
    parts = children(folder)
    if not {"frame", "ground_truth"} <= parts.keys():
        return None
    pairs = labelled_images(parts["frame"], parts["ground_truth"], "{}.mat")
    return [Sample(image, as_points(read_mat(label, "loc"), label)) for image, label in pairs]
