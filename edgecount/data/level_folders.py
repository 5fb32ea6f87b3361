"""A user's own frames, sorted into `low/`, `medium/` and `high/`, alone or under each split."""

from pathlib import Path

from edgecount.data.files import children, images_in
from edgecount.data.samples import SPLIT_OF_FOLDER, DataSet, Sample
from edgecount_runtime.card import LEVELS
from edgecount_runtime.errors import InputError


def read(root: Path) -> DataSet | None:
    if _has_levels(root):
        splits = [("train", root)]
    else:
        splits = [
            (SPLIT_OF_FOLDER[name], path) for name, path in children(root).items() if name in SPLIT_OF_FOLDER
        ]
    if not any(_has_levels(folder) for _, folder in splits):
        return None
    samples: dict[str, list[Sample]] = {"train": [], "validation": [], "test": []}
    for split, folder in splits:
        for image in images_in(folder):
            level = image.relative_to(folder).parts[0].lower()
            # Passing over a misspelt folder would silently drop a level.
            if level not in LEVELS:
                raise InputError(image, f"is in none of the folders {', '.join(LEVELS)}; move it in or away")
            samples[split].append(Sample(image, LEVELS.index(level)))
    return DataSet(root.resolve().name, samples["train"], samples["test"], samples["validation"])


def _has_levels(folder: Path) -> bool:
    return any(path.is_dir() for name, path in children(folder).items() if name in LEVELS)
