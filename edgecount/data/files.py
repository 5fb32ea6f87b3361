"""Finding a layout's files, and reading MATLAB's."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
from numpy.typing import NDArray

from edgecount.data.samples import SPLIT_OF_FOLDER, DataSet, Sample
from edgecount_runtime.errors import InputError, describe
from edgecount_runtime.media.images import IMAGE_SUFFIXES
from edgecount_runtime.media.sources import list_files


def children(folder: Path) -> dict[str, Path]:
    """A folder's entries by lower-case name."""
    return {path.name.lower(): path for path in sorted(folder.iterdir())} if folder.is_dir() else {}


def read_splits(root: Path, read: Callable[[Path], list[Sample]]) -> DataSet:
    """A set that is named after `root`, from its `train/`, `val/` and `test/`."""
    splits: dict[str, list[Sample]] = {"train": [], "validation": [], "test": []}
    for name, folder in children(root).items():
        if name in SPLIT_OF_FOLDER:
            splits[SPLIT_OF_FOLDER[name]] += read(folder)
    return DataSet(root.resolve().name, splits["train"], splits["test"], splits["validation"])


def images_in(folder: Path) -> Iterable[Path]:
    return list_files(folder, IMAGE_SUFFIXES)


def labelled_images(images: Path, labels: Path, pattern: str) -> Iterator[tuple[Path, Path]]:
    """Each image with its label file, whose name is `pattern` around the image's stem."""
    files = children(labels)
    for image in images_in(images):
        name = pattern.format(image.stem)
        if name.lower() not in files:
            raise InputError(image, f"has no label file {name} in {labels}")
        yield image, files[name.lower()]


def read_mat(path: Path, key: str) -> NDArray[Any]:
    try:
        with path.open("rb") as file:
            variables = scipy.io.loadmat(file, variable_names=[key])
    except Exception as error:  # SciPy raises many kinds for a damaged file
        raise InputError(path, f"cannot be read as a MATLAB file: {describe(error)}") from error
    if key not in variables:
        raise InputError(path, f"has no variable `{key}`")
    return np.asarray(variables[key])


def as_points(values: Any, path: Path) -> NDArray[np.float32]:
    points = np.asarray(values)
    if not points.size:
        return np.empty((0, 2), np.float32)
    if points.dtype.kind not in "fiu" or points.shape[1:] != (2,) or not np.isfinite(points).all():
        raise InputError(path, f"head points must be N×2 finite numbers, not {points.dtype} {points.shape}")
    return points.astype(np.float32)
