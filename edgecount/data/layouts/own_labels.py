"""A user's own frames, with the label files of any labelling tool anywhere among them."""

from collections import defaultdict
from pathlib import Path

from edgecount.data.files import images_in
from edgecount.data.labels import csv_labels, json_labels, people, plausibility, xml_labels, yolo
from edgecount.data.labels.heads import samples_of_file
from edgecount.data.labels.image_index import ImageIndex
from edgecount.data.labels.marks import Labelled
from edgecount.data.labels.orientation import Orientation
from edgecount.data.labels.splits import listed_splits, split_of
from edgecount.data.samples import DataSet, Sample
from edgecount_runtime.errors import InputError
from edgecount_runtime.media.sources import list_files

READERS = {
    ".csv": csv_labels.read,
    ".tsv": csv_labels.read,
    ".json": json_labels.read,
    ".xml": xml_labels.read,
}


def read(root: Path, *, of_people: bool = True) -> DataSet | None:
    paths = list(list_files(root, {*READERS, ".txt"}))
    texts = [path for path in paths if path.suffix.lower() == ".txt"]
    images = list(images_in(root))
    index = ImageIndex(root, images)
    found = [reader(path) for path in paths if (reader := READERS.get(path.suffix.lower()))]
    if not (
        files := [_with_images(file, index) for file in [*found, *yolo.read(root, texts, index)] if file]
    ):
        return None
    labelled: dict[Path, Labelled] = {}
    for image, entry in (pair for file in files for pair in file):
        if (first := labelled.setdefault(image, entry)) is not entry:
            raise entry.error(f"{image} is labelled in {first.file}, {first.place} too")
    samples = _samples([dict(file) for file in files], of_people)
    listed = listed_splits(texts, index)
    splits: dict[str, list[Sample]] = defaultdict(list)
    for image in filter(samples.__contains__, images):
        splits[split_of(image, labelled[image], root, listed.get(image, set()))].append(samples[image])
    unlabelled = [image for image in images if image not in samples]
    name = root.resolve().name
    return DataSet(name, splits["train"], splits["test"], splits["validation"], unlabelled=unlabelled)


def _with_images(file: list[Labelled], index: ImageIndex) -> list[tuple[Path, Labelled]]:
    pairs = []
    for entry in file:
        if image := index.find(entry):
            pairs.append((image, entry))
        elif not entry.optional:
            raise entry.error(f"there is no image {entry.image!r}")
    if not pairs:
        raise InputError(
            file[0].file,
            f"there is no image {file[0].image!r}, nor any other of its frames; export from CVAT with "
            "'Save images' or, for a task of pictures, as 'CVAT for images'",
        )
    return pairs


def _samples(files: list[dict[Path, Labelled]], of_people: bool) -> dict[Path, Sample]:
    entries = [entry for file in files for entry in file.values()]
    plausibility.refuse_nobody(entries)
    turns = {image: Orientation.of(image) for file in files for image in file}
    for file in files:
        if in_pixels := [entry for entry in file.values() if not entry.relative]:
            plausibility.refuse_other_units(in_pixels, [turns[image].stored_size for image in file])
        for image, entry in file.items():
            if entry.relative:
                entry.marks = [mark.scaled(*turns[image].turned_size) for mark in entry.marks]
    plausibility.drop_repeats(entries)
    (people.keep_people if of_people else people.check_one_class)(entries)
    return {
        sample.path: sample
        for file in files
        for sample in samples_of_file(list(file.values()), list(file), [turns[image] for image in file])
    }
