"""ShanghaiTech A or B: `train_data/` and `test_data/`, each with `images/` and `ground_truth/GT_*.mat`."""

import re
from pathlib import Path

from edgecount.data.files import as_points, children, labelled_images, read_mat
from edgecount.data.samples import DataSet, Sample, without_copies
from edgecount_runtime.errors import InputError

_SCENES = {"A": "photographs of dense crowds", "B": "busy streets in Shanghai, seen from above"}


def read(root: Path) -> DataSet | None:
    folders = children(root)
    train, test = (_split(folders.get(name)) for name in ("train_data", "test_data"))
    if train is None and test is None:
        if parts := [path for path in folders.values() if _part(path) and read(path)]:
            if len(parts) > 1:
                raise InputError(root, f"holds {' and '.join(path.name for path in parts)}; name one of them")
            return read(parts[0])
        # One split's own folder.
        samples = _split(root)
        if samples is None:
            return None
        train, test = (None, samples) if root.resolve().name.lower() == "test_data" else (samples, None)
    part = _part(root.resolve()) or _part(root.resolve().parent)
    name = f"ShanghaiTech {part}" if part else root.resolve().name
    # Part A has one photograph in both splits.
    return DataSet(name, without_copies(train or [], test or []), test or [], scenes=_SCENES.get(part, ""))


def _part(folder: Path) -> str:
    found = re.fullmatch(r"(?:shanghaitech_?)?part_?([ab])(?:_final)?", folder.name, re.IGNORECASE)
    return found[1].upper() if found else ""


def _split(folder: Path | None) -> list[Sample] | None:
    parts = children(folder) if folder else {}
    labels = parts.get("ground_truth") or parts.get("ground-truth")
    if not labels or "images" not in parts or not any(name.endswith(".mat") for name in children(labels)):
        return None
    return [_sample(*pair) for pair in labelled_images(parts["images"], labels, "GT_{}.mat")]


def _sample(image: Path, label: Path) -> Sample:
    try:
        return Sample(image, as_points(read_mat(label, "image_info")[0, 0][0, 0][0], label))
    except (IndexError, TypeError) as error:
        raise InputError(
            label, "does not hold `image_info{1}.location` as ShanghaiTech's labels do"
        ) from error
