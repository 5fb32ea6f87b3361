"""A detector's set: `positives/` of crops, `negatives/` of scenes, and any `val/` and `test/` with boxes."""

from pathlib import Path

from edgecount.data.files import children, images_in
from edgecount.data.layouts import cmu, own_labels
from edgecount.data.samples import SPLIT_OF_FOLDER, DataSet
from edgecount_runtime.errors import InputError

_FOLDERS = ("positives", "negatives", "test")
_FACE_FOLDERS = ("caltech_faces", "train_non_face_scenes", "test_scenes")


def read(root: Path) -> DataSet | None:
    folders = children(root)
    for names in _FOLDERS, _FACE_FOLDERS:
        positives, negatives, test = map(folders.get, names)
        if positives and negatives:
            break
    else:
        return None
    validation = next(
        (path for name, path in folders.items() if SPLIT_OF_FOLDER.get(name) == "validation"), None
    )
    validating, testing = _scenes(validation), _scenes(test)
    if not (crops := list(images_in(positives))):
        raise InputError(positives, "holds no image")
    faces = names is _FACE_FOLDERS
    return DataSet(
        "CMU+MIT" if faces else root.resolve().name,
        train=[],
        test=testing.split("all"),
        validation=validating.split("all"),
        scenes="Caltech Web Faces, and face-free scenes" if faces else "",
        crops=crops,
        backgrounds=list(images_in(negatives)),
        unlabelled=validating.unlabelled + testing.unlabelled,
    )


def _scenes(folder: Path | None) -> DataSet:
    if not folder:
        return DataSet("", [])
    if scenes := cmu.read(folder) or own_labels.read(folder, of_people=False):
        return scenes
    raise InputError(folder, "has no labels; add its boxes (docs/data.md), or move it away")
