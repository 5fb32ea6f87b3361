"""What a detector learns from: `positives/` of crops, `negatives/` of scenes, and any `test/` with boxes."""

from pathlib import Path

from edgecount.data.files import children, images_in
from edgecount.data.layouts import cmu, own_labels
from edgecount.data.samples import DataSet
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
    scenes = test and (cmu.read(test) or own_labels.read(test, of_people=False))
    if test and not scenes:
        raise InputError(test, "has no labels; add its boxes (docs/data.md), or move it away")
    if not (crops := list(images_in(positives))):
        raise InputError(positives, "holds no image")
    faces = names is _FACE_FOLDERS
    return DataSet(
        "CMU+MIT" if faces else root.resolve().name,
        train=[],
        test=scenes.split("all") if scenes else [],
        scenes="Caltech Web Faces, and face-free scenes" if faces else "",
        crops=crops,
        backgrounds=list(images_in(negatives)),
        unlabelled=scenes.unlabelled if scenes else [],
    )
