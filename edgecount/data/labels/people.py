"""Choosing the marks that are people, so that each person counts once whatever the classes are."""

import difflib
import logging
import re
import statistics
import unicodedata
from collections import Counter, defaultdict
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment

from edgecount.data.labels.heads import BODY_SHAPE
from edgecount.data.labels.marks import Labelled, Mark
from edgecount_runtime.inference.boxes import iou


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


HEADS = _names("head humanhead personhead nohelmet nohardhat withouthelmet")
HEADWEAR = _names("helmet hardhat withhelmet")
FACES = _names("face humanface")
BODIES = _names(
    "person people pedestrian human man men woman women child children boy girl adult kid worker rider "
    "cyclist passenger customer student visitor body humanbody"
)
NEVER_PEOPLE = _names(
    "car truck bus van vehicle bicycle bike motorbike motorcycle boat train aeroplane airplane dog cat bird "
    "horse cow sheep chair bottle"
)
SAME_BOX = 0.7
"""Boxes of two classes that overlap by this IoU are around one person."""
FEW_BOXES = 10
"""From so many on, a class's usual shape tells whether its boxes are bodies."""

log = logging.getLogger(__name__)


def keep_people(entries: list[Labelled]) -> None:
    """Leave one mark for each person in `entries`, whose coordinates must be in pixels."""
    used = Counter(_class(mark.kind) for entry in entries for mark in entry.marks)
    declared = {_class(kind) for classes in {entry.classes for entry in entries} for kind in classes}
    heads, people = _classes_of_people(set(used), declared)
    if others := {kind: count for kind, count in used.items() if kind not in people}:
        _refuse_doubtful(entries, set(used), people)
        passed = ", ".join(f"{count} {kind!r}" for kind, count in others.items())
        log.warning("passed over other classes: %s", passed)
    bodies = people - heads - {""} if heads else _tall_classes(entries)
    for entry in entries:
        classes: dict[str, list[Mark]] = defaultdict(list)
        for mark in entry.marks:
            if (kind := _class(mark.kind)) in people:
                if not mark.part and (kind in heads or kind in bodies):
                    mark = mark._replace(part="head" if kind in heads else "body")
                classes[kind].append(mark)
        entry.marks = []
        for kind in sorted(classes, key=lambda kind: kind not in heads):
            entry.marks += _not_yet_counted(entry, classes[kind])


def check_one_class(entries: list[Labelled]) -> None:
    """Nothing tells which of several a detector is for."""
    if len(used := {_class(mark.kind) for entry in entries for mark in entry.marks}) > 1:
        raise entries[0].error(f"the classes are {_listed(used)}; keep only the one to detect")


def _classes_of_people(used: set[str], declared: set[str]) -> tuple[set[str], set[str]]:
    """Those around heads, and all of them."""
    # A helmet is a head where bare heads are a class too. A face would count its head again.
    heads = used & (HEADS | HEADWEAR) if (used | declared) & HEADS else set()
    heads = heads or used & FACES
    people = heads | used & BODIES
    if "" in used and (used | declared) - {""} <= people | (declared & (HEADS | FACES | BODIES)):
        people.add("")
    is_only_class = len(used) == 1 and not declared & (HEADS | FACES | BODIES) and not used & NEVER_PEOPLE
    return heads, used if is_only_class else people


def _refuse_doubtful(entries: list[Labelled], used: set[str], people: set[str]) -> None:
    """Marks are passed over only if they are plainly something else, and people remain."""
    doubtful = {kind for kind in used - people if not people or _may_be_people(kind, people)}
    for entry in entries:
        for mark in entry.marks:
            if _class(mark.kind) in doubtful:
                cure = (
                    "name them in a data.yaml or classes.txt"
                    if entry.file.suffix.lower() == ".txt" and not entry.classes
                    else "give people the class `person` or `head`"
                )
                verdict = "" if people else ", and none is known to be people"
                raise entry.error(f"the classes are {_listed(used)}{verdict}; {cure}", mark)


def _may_be_people(kind: str, people: set[str]) -> bool:
    """It has no name, is misspelt, or is a kind of head, or of person whose head is not counted anyway."""
    if not kind or (kind not in NEVER_PEOPLE and difflib.get_close_matches(kind, people, 1, 0.8)):
        return True
    if re.search("head(?!phone|light|set)", kind):
        return True
    return not people & HEADS and any(word in kind for word in ("person", "people", "pedestrian"))


def _tall_classes(entries: list[Labelled]) -> set[str]:
    """In a class of bodies, even the square box of someone who sits is a body."""
    shapes: dict[str, list[float]] = defaultdict(list)
    for mark in (mark for entry in entries for mark in entry.marks):
        width, height = mark.size
        if width > 0 and not mark.part:
            shapes[_class(mark.kind)].append(height / width)
    return {
        kind
        for kind, found in shapes.items()
        if len(found) >= FEW_BOXES and statistics.median(found) >= BODY_SHAPE
    }


def _not_yet_counted(entry: Labelled, marks: list[Mark]) -> list[Mark]:
    """Those of one class that do not pair off with a mark that the entry has already."""
    if not entry.marks:
        return marks
    counted = np.array([mark.box for mark in entry.marks], np.float32)
    centres = (counted[:, :2] + counted[:, 2:]) / 2
    is_head = np.array([mark.part == "head" for mark in entry.marks])
    costs = np.zeros((len(marks), len(counted)))
    for row, mark in zip(costs, marks, strict=True):
        x1, y1, x2, y2 = mark.box
        same = (counted == np.array(mark.box, np.float32)).all(axis=1)
        if min(mark.size) > 0:
            same |= iou(np.array(mark.box, np.float32), counted) >= SAME_BOX
        if mark.part == "body" and is_head.any():
            if not mark.is_box and not mark.fault:
                raise entry.error(
                    f"the classes are {_listed({_class(one.kind) for one in (*entry.marks, mark)})}, and "
                    "points do not tell whether a person has both; give all people one class",
                    mark,
                )
            same |= is_head & (centres >= (x1, y1)).all(axis=1) & (centres <= (x2, y2)).all(axis=1)
        # As many pairs as can be, and of those the ones with the head nearest to the top of the body.
        distances = np.hypot(*(centres - ((x1 + x2) / 2, y1)).T)
        row[same] = -1 - 1 / (len(marks) + 1) / (1 + distances[same])
    paired = {at for at, other in zip(*linear_sum_assignment(costs), strict=True) if costs[at, other]}
    return [mark for at, mark in enumerate(marks) if at not in paired]


@cache
def _class(name: str) -> str:
    """`NO-Hardhat` and `no_hardhat` are one class, and so are `head` and `Heads`."""
    plain = re.sub(r"[-_ .]", "", unicodedata.normalize("NFKC", name).casefold())
    is_plural = plain.removesuffix("s") in HEADS | HEADWEAR | FACES | BODIES | NEVER_PEOPLE
    return plain.removesuffix("s") if is_plural else plain


def _listed(classes: set[str]) -> str:
    return ", ".join(map(repr, sorted(classes)[:8]))
