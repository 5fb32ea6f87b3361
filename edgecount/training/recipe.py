"""A recipe: one file that names a run's sets, their weights and their roles, and its schedule."""

import logging
import tomllib
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
import torch

from edgecount import checkpoint
from edgecount.data import open_data
from edgecount.data.files import read_splits
from edgecount.data.samples import DataSet, Sample
from edgecount.registry import MODELS
from edgecount.training import labelling, near_copies
from edgecount.training.schedule import Schedule
from edgecount.training.state import fingerprint
from edgecount_runtime.errors import InputError
from edgecount_runtime.files import write_file
from edgecount_runtime.media.images import IMAGE_SUFFIXES
from edgecount_runtime.media.sources import list_files, spread
from edgecount_runtime.model.card import Settings

RECIPE_MODELS = "litecount", "teacher", "mcnet", "mcnet-plain"
SAVE_EVERY = 200
"""Pictures that the teacher labels."""
_LABELLED_BY = {"bodies": "people, and heads by a model: teacher", "unlabelled": "model: teacher"}

log = logging.getLogger(__name__)


class RecipeSet(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    folder: str
    role: Literal[
        "heads", "some heads", "bodies", "small bodies", "unlabelled", "empty", "validation", "test"
    ]
    weight: Annotated[float, msgspec.Meta(gt=0, le=1e6)] = 1
    scenes: str = ""
    labelled_by: str = ""
    validation_frames: Annotated[int, msgspec.Meta(ge=0)] = 0
    """How many of the frames that it keeps out score each epoch."""
    scored: bool = False
    """Its test frames are scored for the card."""
    shared_cameras: bool = False
    """Its published splits show the same views, so only copies of a picture are left out."""
    teacher_side: Annotated[int, msgspec.Meta(ge=56, le=1400)] = 336


class Recipe(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    model: str
    schedule: Schedule
    sets: Annotated[list[RecipeSet], msgspec.Meta(min_length=1)] = msgspec.field(name="set")
    init: str = ""
    """A checkpoint, from the recipe's folder. Layers that it lacks start afresh."""
    settings: Settings = {}


def read_recipe(path: Path, model: str | None = None) -> Recipe:
    try:
        recipe = msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), Recipe)
    except (OSError, ValueError) as error:
        raise InputError(path, error) from error
    recipe = msgspec.structs.replace(recipe, model=model or recipe.model)
    if recipe.model not in RECIPE_MODELS:
        raise InputError(path, f"cannot train {recipe.model!r}; a recipe trains {', '.join(RECIPE_MODELS)}")
    for name in recipe.settings.keys() - MODELS[recipe.model].card.settings.keys():
        raise InputError(path, f"{recipe.model} has no setting {name!r}")
    return recipe


def open_sets(recipe: Recipe, root: Path, labels: Path, out: Path) -> list[DataSet]:
    """The sets as they train. The teacher labels what `labels` lacks, and `out` lists what is left out."""
    whole = [_open(entry, root / entry.folder) for entry in recipe.sets]
    copies = _near_copies(recipe, whole, root, out / "near_copies.txt")
    sets = []
    for entry, data in zip(recipe.sets, whole, strict=True):
        if entry.role == "test":
            continue
        train = [sample for sample in data.train if str(sample.path.relative_to(root)) not in copies]
        sets.append(
            replace(
                data,
                train=_labelled(train, entry, labels / f"{Path(entry.folder).name}.csv.gz"),
                validation=spread(data.validation, entry.validation_frames),
                test=data.test if entry.scored else [],
            )
        )
    return sets


def _open(entry: RecipeSet, folder: Path) -> DataSet:
    data = _open_images(folder) if entry.role in ("unlabelled", "empty", "test") else open_data(folder)
    train, validation = data.split_for_training()
    if entry.role in ("validation", "test"):
        train, validation = [], data.train + data.validation
    elif entry.role in _LABELLED_BY and not entry.validation_frames:
        train, validation = data.train, data.validation
    return replace(
        data,
        train=train,
        validation=validation,
        scenes=entry.scenes or data.scenes,
        weight=entry.weight,
        role=entry.role,
        labelled_by=entry.labelled_by or _LABELLED_BY.get(entry.role, "people"),
        holds_out=False,
    )


def _open_images(folder: Path) -> DataSet:
    def read(split: Path) -> list[Sample]:
        return [Sample(path, np.empty((0, 2), np.float32)) for path in list_files(split, IMAGE_SUFFIXES)]

    data = read_splits(folder, read)
    return data if data.split("all") else replace(data, train=read(folder))


def _labelled(samples: list[Sample], entry: RecipeSet, labels: Path) -> list[Sample]:
    match entry.role:
        case "heads" | "some heads":
            return [
                replace(_with_boxes_as_heads(sample), complete=entry.role == "heads") for sample in samples
            ]
        case "small bodies":
            return list(map(labelling.with_heads_atop_bodies, samples))
        case "bodies" | "unlabelled":
            heads = _teacher_heads(samples, entry, labels)
            return [labelling.with_teacher_heads(sample, heads[sample.frame_id.hex()]) for sample in samples]
    return samples


def _with_boxes_as_heads(sample: Sample) -> Sample:
    """The role says what the boxes are, so a tall one is not taken for a body."""
    if sample.corners is None:
        return sample
    starts, ends = sample.corners[:, :2], sample.corners[:, 2:]
    return replace(sample, label=(starts + ends) / 2, sizes=np.sqrt((ends - starts).prod(axis=1)).clip(1))


def _teacher_heads(samples: list[Sample], entry: RecipeSet, labels: Path) -> dict[str, np.ndarray]:
    heads = labelling.read_heads(labels) if labels.exists() else {}
    missing = [sample for sample in samples if sample.frame_id.hex() not in heads]
    for start in range(0, len(missing), SAVE_EVERY):
        log.info("%s: the teacher has %d pictures left to label", entry.folder, len(missing) - start)
        for sample in missing[start : start + SAVE_EVERY]:
            heads[sample.frame_id.hex()] = labelling.teacher_heads(_teacher(), sample, entry.teacher_side)
        labelling.write_heads(labels, heads)
    # Read back, so that a resumed run has the same rounded numbers.
    return labelling.read_heads(labels) if missing else heads


@cache
def _teacher() -> checkpoint.Model:
    teacher = checkpoint.default_model("teacher")
    teacher.network.to("cuda" if torch.cuda.is_available() else "cpu")
    return teacher


def _near_copies(recipe: Recipe, sets: list[DataSet], root: Path, listing: Path) -> set[str]:
    """The training pictures that are like any set's validation or test pictures, as paths from `root`."""
    title = (
        f"Near copies, left out of the pictures {fingerprint(s for data in sets for s in data.split('all'))}"
    )
    if listing.exists() and (lines := listing.read_text().splitlines())[:1] == [title]:
        return set(lines[1:])
    log.info("looking for near copies of the validation and test pictures")
    kept_out = [near_copies.thumbnails([s.path for s in data.validation + data.test]) for data in sets]
    copies = []
    for entry, data, own in zip(recipe.sets, sets, kept_out, strict=True):
        pictures = near_copies.thumbnails([sample.path for sample in data.train])
        is_copy = np.zeros(len(pictures), bool)
        for others in kept_out:
            limit = (
                near_copies.SAME_PICTURE if others is own and entry.shared_cameras else near_copies.SAME_VIEW
            )
            is_copy |= near_copies.likeness(pictures, others) >= limit
        copies += [str(data.train[number].path.relative_to(root)) for number in np.flatnonzero(is_copy)]
    write_file(listing, "\n".join([title, *copies, ""]).encode())
    return set(copies)
