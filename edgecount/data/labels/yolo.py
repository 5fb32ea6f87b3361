"""YOLO: a text file for each image, with a class's number and shares of the image's sides on each row.

Roboflow's "YOLO Keras" and "YOLOv4 PyTorch" exports have one `_annotations.txt` in pixels instead.
"""

import logging
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from edgecount.data.files import children
from edgecount.data.labels.image_index import ImageIndex, image_of_label_file
from edgecount.data.labels.marks import Coordinates, Labelled, Mark, box_around, box_at, read_labels
from edgecount_runtime.errors import InputError
from edgecount_runtime.tables import plain_number

Name = str | int | float | bool
"""YAML reads the names 1 and no as a number and a truth value."""

MOST_UNNAMED = 0.1
"""The share of the files that may use a class that has no name. Those are left out."""

_NAME_LISTS = "classes.txt", "_classes.txt", "labels.txt"
_ROW = re.compile(r"\s*\d+(\.0*)?([ \t]+[-+.,\deE]+){2}")

log = logging.getLogger(__name__)


class _Classes(NamedTuple):
    names: dict[int, str]
    has_poses: bool = False

    def name(self, number: float) -> str:
        return self.names.get(round(number), str(round(number)))


def read(root: Path, texts: list[Path], index: ImageIndex) -> list[list[Labelled]]:
    """The entries of each label file among `texts`. Other text files are passed over."""

    @cache
    def classes_for(folder: Path) -> _Classes:
        return _classes_in(folder) or (_Classes({}) if folder == root else classes_for(folder.parent))

    files = []
    for path in texts:
        if path.name.lower() == "_annotations.txt":
            files.append(_read_keras(path, classes_for(path.parent)))
        elif (text := _text_of_labels(path, index)) is not None:
            files.append([_read_one(path, text, classes_for(path.parent))])
    return _without_unnamed(files)


def _text_of_labels(path: Path, index: ImageIndex) -> str | None:
    """None for a note, a caption or a list of names."""
    has_image, folder = index.has_stem(path.stem), path.parent.name.lower()
    if not has_image and not folder.startswith("labels"):
        return None
    text = read_labels(path, 16)
    return text if _ROW.match(text) or (has_image and (folder == "labels" or not text.strip())) else None


def _read_one(path: Path, text: str, classes: _Classes) -> Labelled:
    entry = Labelled(path, "its name", image_of_label_file(path), relative=True)
    entry.classes = tuple(classes.names.values())
    for number, line in enumerate(text.splitlines(), 1):
        try:
            if values := list(map(plain_number, line.split())):
                coordinates = _coordinates(values[1:], classes.has_poses)
                entry.marks.append(Mark(f"row {number}", classes.name(values[0]), coordinates))
        except ValueError as error:
            raise InputError(path, f"row {number}: {error}") from error
    return entry


def _coordinates(values: list[float], has_poses: bool) -> Coordinates:
    if len(values) < 4:
        raise ValueError("a YOLO row is a class's number, and a box's centre, width and height")
    if max(values[:4]) > 2:
        raise ValueError("YOLO's numbers are shares of the image's sides, from 0 to 1, and not pixels")
    # After a box may come a score, or a pose's points as x, y and a visibility of 0, 1 or 2.
    is_pose = has_poses or (len(values) % 3 == 1 and 2 in values[6::3] and set(values[6::3]) <= {0, 1, 2})
    if len(values) < 6 or is_pose:
        return box_at(*values[:4])
    if len(values) % 2:
        raise ValueError("is neither a box nor a polygon; for poses, give `kpt_shape` in data.yaml")
    return box_around(zip(values[::2], values[1::2], strict=True))


def _read_keras(path: Path, classes: _Classes) -> list[Labelled]:
    """Rows of `name x1,y1,x2,y2,class x1,…`."""
    entries = []
    for number, line in enumerate(read_labels(path, 128).splitlines(), 1):
        place, words, marks = f"row {number}", line.split(" "), []
        while words and (not words[-1] or words[-1].count(",") == 4):
            try:
                if box := words.pop():
                    x1, y1, x2, y2, kind = map(plain_number, box.split(","))
                    marks.append(Mark(place, classes.name(kind), (x1, y1, x2, y2)))
            except ValueError as error:
                raise InputError(path, f"{place}: {error}") from error
        if words or marks:
            names = tuple(classes.names.values())
            entries.append(Labelled(path, place, " ".join(words), classes=names, marks=marks[::-1]))
    return entries


def _classes_in(folder: Path) -> _Classes | None:
    files = {name: path for name, path in children(folder).items() if not name.startswith(".")}
    for name in sorted(files, key=lambda name: name != "data.yaml"):
        if name.endswith((".yaml", ".yml")) and (classes := _from_yaml(files[name])):
            return classes
    for name, path in files.items():
        if name in _NAME_LISTS or name.endswith((".names", "darknet.labels")):
            return _Classes(
                dict(enumerate(line.strip() for line in read_labels(path, 1).strip().splitlines()))
            )
    return None


def _from_yaml(path: Path) -> _Classes | None:
    if "names" not in (text := read_labels(path, 1)):
        return None
    try:
        content = msgspec.yaml.decode(text)
        if not isinstance(content, dict) or "names" not in content:
            return None
        names = msgspec.convert(content["names"], list[Name] | dict[int, Name], strict=False)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(path, error) from error
    pairs = names.items() if isinstance(names, dict) else enumerate(names)
    return _Classes({number: str(name) for number, name in pairs}, "kpt_shape" in content)


def _without_unnamed(files: list[list[Labelled]]) -> list[list[Labelled]]:
    """Nothing tells whether a class that is missing from the list is people, so its image is left out."""

    def unnamed(entry: Labelled) -> Mark | None:
        return next((mark for mark in entry.marks if entry.classes and mark.kind not in entry.classes), None)

    entries = [entry for file in files for entry in file]
    errors = [
        entry.error(f"class {mark.kind} is not among the {len(entry.classes)} class names", mark)
        for entry in entries
        if (mark := unnamed(entry))
    ]
    if len(errors) > MOST_UNNAMED * len(entries):
        raise errors[0]
    if errors:
        log.warning("left out %d images with a class that has no name, first %s", len(errors), errors[0])
    return [kept for file in files if (kept := [entry for entry in file if not unnamed(entry)])]
