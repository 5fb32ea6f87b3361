"""A user's own frames, sorted into `low/`, `medium/` and `high/`, alone or under each split."""

from collections.abc import Collection
from pathlib import Path

from edgecount.data.files import children, images_in, read_splits
from edgecount.data.samples import SPLIT_OF_FOLDER, DataSet, Sample
from edgecount_runtime.errors import InputError
from edgecount_runtime.model.card import LEVELS


def read(root: Path) -> DataSet | None:
    if _has_levels(root):
        return DataSet(root.resolve().name, _samples(root))
    if not any(_has_levels(path) for name, path in children(root).items() if name in SPLIT_OF_FOLDER):
        return None
    for image in images_in(root):
        _top_folder(image, root, SPLIT_OF_FOLDER)
    return read_splits(root, _samples)


def _samples(folder: Path) -> list[Sample]:
    return [Sample(image, LEVELS.index(_top_folder(image, folder, LEVELS))) for image in images_in(folder)]


def _top_folder(image: Path, root: Path, known: Collection[str]) -> str:
    """Passing over a misspelt folder would silently drop a level or a split."""
    name = image.relative_to(root).parts[0].lower()
    if name not in known:
        raise InputError(image, f"is in none of the folders {', '.join(known)}; move it in or away")
    return name


def _has_levels(folder: Path) -> bool:
    return any(path.is_dir() for name, path in children(folder).items() if name in LEVELS)
