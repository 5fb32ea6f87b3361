"""UCF_CC_50 and UCF-QNRF: `NAME.jpg` beside `NAME_ann.mat`, in one folder or in `Train/` and `Test/`."""

from dataclasses import replace
from pathlib import Path

from edgecount.data.files import as_points, children, labelled_images, read_mat, read_splits
from edgecount.data.labels.orientation import Orientation
from edgecount.data.samples import DataSet, Sample

SCENES = "photographs of very dense crowds"


def read(root: Path) -> DataSet | None:
    data = read_splits(root, _split)
    data = replace(data, train=_split(root) or data.train)
    stems = [sample.path.stem for sample in data.split("all")]
    if not stems:
        return None
    if all(stem.isdecimal() and int(stem) <= 50 for stem in stems):
        return replace(data, name="UCF_CC_50", scenes=SCENES)
    if all(stem.startswith("img_") for stem in stems):
        return replace(data, name="UCF-QNRF", scenes=SCENES)
    return data


def _split(folder: Path) -> list[Sample]:
    if not any(name.endswith("_ann.mat") for name in children(folder)):
        return []
    # These were labelled in MATLAB, which shows a file's pixels as they are stored.
    return [
        Sample(image, Orientation.of(image).turn_upright(as_points(read_mat(label, "annPoints"), label)))
        for image, label in labelled_images(folder, folder, "{}_ann.mat")
    ]
