"""UCF_CC_50 and UCF-QNRF: `NAME.jpg` beside `NAME_ann.mat`, in one folder or in `Train/` and `Test/`."""

from pathlib import Path

from edgecount.data.files import as_points, children, labelled_images, read_mat
from edgecount.data.orientation import Orientation
from edgecount.data.samples import DataSet, Sample

SCENES = "photographs of very dense crowds"


def read(root: Path) -> DataSet | None:
    folders = children(root)
    train, test = _split(root) or _split(folders.get("train")), _split(folders.get("test"))
    stems = [sample.path.stem for sample in train + test]
    if not stems:
        return None
    if all(stem.isdecimal() and int(stem) <= 50 for stem in stems):
        return DataSet("UCF_CC_50", train, test, scenes=SCENES)
    if all(stem.startswith("img_") for stem in stems):
        return DataSet("UCF-QNRF", train, test, scenes=SCENES)
    return DataSet(root.resolve().name, train, test)


def _split(folder: Path | None) -> list[Sample]:
    if not folder or not any(name.endswith("_ann.mat") for name in children(folder)):
        return []
    # These were labelled in MATLAB, which shows a file's pixels as they are stored.
    return [
        Sample(image, Orientation.of(image).turn_upright(as_points(read_mat(label, "annPoints"), label)))
        for image, label in labelled_images(folder, folder, "{}_ann.mat")
    ]
