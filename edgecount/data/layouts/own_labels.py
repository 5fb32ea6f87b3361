"""A user's own frames with points or boxes in CSV, COCO or LabelMe files."""

import difflib
import logging
import re
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

from edgecount.data.files import images_in
from edgecount.data.labels import csv_labels, json_labels
from edgecount.data.labels.heads import samples_of_file
from edgecount.data.labels.image_index import ImageIndex
from edgecount.data.labels.marks import Labelled
from edgecount.data.samples import SPLIT_OF_FOLDER, DataSet, Sample
from edgecount_runtime.media.sources import list_files

PEOPLE = {"person", "persons", "people", "pedestrian", "human", "head", "heads", "face"}
READERS = {".csv": csv_labels.read, ".tsv": csv_labels.read, ".json": json_labels.read}

log = logging.getLogger(__name__)


def read(root: Path, *, of_people: bool = True) -> DataSet | None:
    files = [
        found for path in list_files(root, READERS.keys()) if (found := READERS[path.suffix.lower()](path))
    ]
    if not (entries := [entry for file in files for entry in file]):
        return None
    (_keep_people if of_people else _check_one_class)(entries)
    images = list(images_in(root))
    index = ImageIndex(root, images)
    labelled: dict[Path, Labelled] = {}
    samples: dict[Path, Sample] = {}
    for file in files:
        paths = [index.find(entry) for entry in file]
        for image, entry, sample in zip(paths, file, samples_of_file(file, paths), strict=True):
            if (first := labelled.setdefault(image, entry)) is not entry:
                raise entry.error(f"{image} is labelled in {first.file}, {first.place} too")
            samples[image] = sample
    if left_out := [image for image in images if image not in samples]:
        log.warning(
            "left out %d images that no label names, first %s; docs/data.md shows how to mark empty ones",
            len(left_out),
            left_out[0],
        )
    splits: dict[str, list[Sample]] = defaultdict(list)
    for image in filter(samples.__contains__, images):
        splits[_split_of(image, labelled[image], root)].append(samples[image])
    return DataSet(root.resolve().name, splits["train"], splits["test"], splits["validation"])


def _keep_people(entries: list[Labelled]) -> None:
    """Where there are several classes, exactly one must be people, or some would be counted twice."""
    used = Counter(_class(mark.kind) for entry in entries for mark in entry.marks)
    declared = {_class(kind) for classes in {entry.classes for entry in entries} for kind in classes}
    people = PEOPLE & used.keys() or PEOPLE & declared
    if len(people | used.keys()) < 2:
        return
    others = {kind: count for kind, count in used.items() if kind not in people}
    for entry in entries:
        for mark in entry.marks:
            kind = _class(mark.kind)
            if (
                len(people) != 1
                or not kind
                or (kind in others and difflib.get_close_matches(kind, people, 1, 0.8))
            ):
                found = ", ".join(map(repr, sorted(used)[:8]))
                raise entry.error(f"the classes are {found}; give all people the one class `person`", mark)
        entry.marks = [mark for mark in entry.marks if _class(mark.kind) in people]
    if others:
        log.warning(
            "passed over what is not people: %s", ", ".join(f"{n} {kind!r}" for kind, n in others.items())
        )


def _check_one_class(entries: list[Labelled]) -> None:
    """Nothing tells which of several a detector is for."""
    if len(used := {_class(mark.kind) for entry in entries for mark in entry.marks}) > 1:
        found = ", ".join(map(repr, sorted(used)[:8]))
        raise entries[0].error(f"the classes are {found}; keep only the one to detect")


def _class(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().strip(" .")


def _split_of(image: Path, entry: Labelled, root: Path) -> str:
    """By a `test/` folder above the image or its labels, a name like `test_labels.csv`, or a column."""
    folders = [name for path in (image, entry.file) for name in path.relative_to(root).parent.parts]
    # A file for one image is named after that image.
    words = [] if entry.file.stem == image.stem else re.findall("[a-z]+", entry.file.stem.lower())
    names = [name.lower().rstrip("0123456789") for name in (*folders, entry.split)]
    splits = {SPLIT_OF_FOLDER[name] for name in names + words if name in SPLIT_OF_FOLDER}
    if len(splits) > 1:
        raise entry.error(f"{image} could be a {' or a '.join(sorted(splits))} frame, by the names around it")
    return splits.pop() if splits else "train"
