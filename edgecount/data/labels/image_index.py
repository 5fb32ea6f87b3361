"""Finding the image that a label file means. Such files often hold another machine's paths."""

import unicodedata
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from edgecount.data.labels.marks import Labelled

Parts = tuple[str, ...]


class ImageIndex:
    def __init__(self, root: Path, images: list[Path]) -> None:
        self._root = root
        self._folders: set[str] = set()
        # By each folder that holds the image, and each ending of its path, with and without its suffix.
        self._images: dict[tuple[Path, Parts], list[Path]] = defaultdict(list)
        for image in images:
            inside = image.relative_to(root)
            self._folders.update(_parts(inside.parent))
            for parts in {_parts(inside), _parts(inside.with_suffix(""))}:
                for folder in inside.parents:
                    for start in range(len(parts)):
                        self._images[folder, parts[start:]].append(image)

    def find(self, entry: Labelled) -> Path:
        """The longest match of the written path, and of those the nearest to the label file."""
        written = _parts(entry.image)
        for start in range(len(written)):
            for folder in entry.file.relative_to(self._root).parents:
                found = self._images.get((folder, written[start:]), [])
                beside = [image for image in found if image.parent == entry.file.parent]
                if len(found := beside or found) > 1:
                    raise entry.error(f"{entry.image!r} could be {found[0]} or {found[1]}")
                if found:
                    return found[0]
            # A namesake in another folder is no stand-in for an image that is missing from this one.
            if start == len(written) - 2 and written[start] in self._folders:
                break
        raise entry.error(f"there is no image {entry.image!r}")


def _parts(path: str | Path) -> Parts:
    return PureWindowsPath(unicodedata.normalize("NFC", str(path)).casefold()).parts
