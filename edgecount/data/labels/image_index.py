"""Finding the image that a label file means. Such files often hold another machine's paths."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from edgecount.data.labels.marks import Labelled

Parts = tuple[str, ...]

_IMAGES_OF_LABELS = {"labels": "images", "annotations": "jpegimages"}
_UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(-|__)")


class ImageIndex:
    def __init__(self, root: Path, images: list[Path]) -> None:
        self._root = root
        self._folders: set[str] = set()
        # By each folder that holds the image, and each ending of its path, with and without its suffix.
        self._images: dict[tuple[Parts, Parts], list[Path]] = defaultdict(list)
        for image in images:
            inside = image.parts[len(root.parts) :]
            *folders, name = path_parts("/".join(inside))
            self._folders.update(folders)
            stem = name.rpartition(".")[0]
            for spelling in {name, stem, _as_uploaded(name), _as_uploaded(stem)}:
                for depth in range(len(inside)):
                    for start in range(len(inside)):
                        self._images[inside[:depth], (*folders[start:], spelling)].append(image)

    def has_stem(self, stem: str) -> bool:
        return any(((), written) in self._images for written in _spellings(stem))

    def find(self, entry: Labelled) -> Path | None:
        """The longest match of the written path, and of those the nearest to the label file."""
        for name in entry.image, *entry.other_names:
            for written in _spellings(name):
                if found := self._find(entry, written):
                    return found
        return None

    def _find(self, entry: Labelled, written: Parts) -> Path | None:
        folders = entry.file.parts[len(self._root.parts) : -1]
        for start in range(len(written)):
            for depth in range(len(folders), -1, -1):
                found = self._images.get((folders[:depth], written[start:]), [])
                if len(found) > 1:
                    found = [image for image in found if image.parent == entry.file.parent] or found
                    found = [image for image in found if written[-1] in _names(image)] or found
                if len(found) > 1:
                    raise entry.error(f"{entry.image!r} could be {found[0]} or {found[1]}")
                if found:
                    return found[0]
            # A namesake in another folder is no stand-in for an image that is missing from this one.
            if start == len(written) - 2 and written[start] in self._folders:
                break
        return None


def image_of_label_file(path: Path) -> str:
    """For a file that is named after its image: `train/labels/a.txt` means `train/images/a`."""
    *folders, _ = path.parts
    for depth in reversed(range(max(0, len(folders) - 3), len(folders))):
        if images := _IMAGES_OF_LABELS.get(folders[depth].lower()):
            return "/".join([images, *folders[depth + 1 :], path.stem])
    return path.stem


def path_parts(path: str) -> Parts:
    parts = re.split(r"[\\/]", unicodedata.normalize("NFC", path).casefold())
    return tuple(part for part in parts if part not in ("", "."))


def _names(image: Path) -> Parts:
    return *path_parts(image.name), *path_parts(image.stem)


def _spellings(path: str) -> Iterator[Parts]:
    """As written, and then without the random prefixes that Label Studio gives to its copies."""
    parts = path_parts(path)
    yield parts
    name = parts[-1] if parts else ""
    while prefix := _UPLOAD_PREFIX.match(name):
        yield (name := name[prefix.end() :],)


def _as_uploaded(name: str) -> str:
    """Label Studio's server also drops a name's punctuation."""
    return re.sub(r"[^-\w.]", "", name.replace(" ", "_"))
