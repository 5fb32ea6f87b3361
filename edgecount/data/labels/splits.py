"""Whether a user's frame is for training, validation or the test."""

import re
from collections import defaultdict
from pathlib import Path

from edgecount.data.labels.image_index import ImageIndex
from edgecount.data.labels.marks import Labelled, read_labels
from edgecount.data.samples import SPLIT_OF_FOLDER

_FILLERS = frozenset(
    "label labels annotation annotations anno annos instances person keypoints coco voc gt ground truth "  # noqa: SIM905
    "points boxes bbox heads set split data dataset obj autosplit".split()
)


def split_in_name(name: str) -> str | None:
    """`test_labels` and `instances_val2017` name a split. `train_station` and `camera_test_run` do not."""
    words = [word for word in re.findall(r"[^\W\d_]+", name.lower()) if word not in _FILLERS]
    return SPLIT_OF_FOLDER.get(words[0]) if len(words) == 1 else None


def listed_splits(texts: list[Path], index: ImageIndex) -> dict[Path, set[str]]:
    """The images in lists such as YOLO's `val.txt` and VOC's `ImageSets/Main/test.txt`."""
    splits: dict[Path, set[str]] = defaultdict(set)
    for path in texts:
        # VOC's other tasks split the same images in other ways, and it has a list for each class too.
        is_other_task = path.parent.parent.name.lower() == "imagesets" and path.parent.name.lower() != "main"
        is_list = path.stem.lower().removeprefix("autosplit_") in SPLIT_OF_FOLDER
        if is_list and not is_other_task and (split := split_in_name(path.stem)):
            for number, line in enumerate(read_labels(path, 128).splitlines(), 1):
                if image := index.find(Labelled(path, f"row {number}", line.strip())):
                    splits[image].add(split)
    return splits


def split_of(image: Path, entry: Labelled, root: Path, listed: set[str]) -> str:
    """By a folder above the image or its labels, the label file's name, what that file says, or a list."""
    names = [name for path in (image, entry.file) for name in path.parts[len(root.parts) : -1]]
    if entry.file.stem != image.stem:  # a file for one image is named after that image
        names.append(entry.file.stem)
    splits = listed | set(filter(None, map(split_in_name, [*names, entry.split])))
    if len(splits) > 1:
        raise entry.error(f"{image} could be a {' or a '.join(sorted(splits))} frame, by the names around it")
    return splits.pop() if splits else "train"
