"""Refusing labels that can be read, but are unlikely to be what their maker meant."""

import logging

from edgecount.data.labels.heads import OUTSIDE
from edgecount.data.labels.marks import Labelled, Mark, Size
from edgecount_runtime.errors import InputError

FEW_MARKS = 10
"""From so many on, marks that all lie in one small corner are not chance."""

log = logging.getLogger(__name__)


def refuse_nobody(entries: list[Labelled]) -> None:
    """Tools write a file with no marks, and no complaint, when the format cannot hold what was drawn."""
    if not any(entry.marks for entry in entries):
        suspects = [entry for entry in entries if entry.format != "csv"]  # there the user says so
    else:
        coco = [entry for entry in entries if entry.format == "coco"]
        suspects = [] if any(entry.marks for entry in coco) else coco
    if suspects:
        raise InputError(
            suspects[0].file,
            "marks nobody, in any image. COCO, YOLO and VOC exports drop points: from CVAT, export as "
            "'CVAT for images', and from Label Studio as 'JSON'. List scenes that are really empty in a CSV",
        )


def drop_repeats(entries: list[Labelled]) -> None:
    """A few repeats are double clicks. Many mean that the file is not as it should be."""
    marks = repeats = 0
    first = None
    for entry in entries:
        distinct: dict[object, Mark] = {}
        for mark in entry.marks:
            key = mark.kind, mark.coordinates, mark.fault and mark.place
            if distinct.setdefault(key, mark) is not mark:
                repeats, first = repeats + 1, first or (entry, mark)
        marks += len(distinct)
        entry.marks = list(distinct.values())
    if first and repeats >= marks:
        raise first[0].error("every mark is there twice; were the rows pasted or exported twice?", first[1])
    if first:
        log.warning("counted %d repeated marks once, first %s", repeats, first[0].error("a repeat", first[1]))


def refuse_other_units(entries: list[Labelled], sizes: list[Size]) -> None:
    """For one file that should be in pixels, and the sizes of its images."""
    marks = [mark for entry in entries for mark in entry.marks if not mark.fault]
    if len(marks) > 1 and max(max(mark.coordinates[:2]) for mark in marks) <= 1 + OUTSIDE:
        raise entries[0].error("no coordinate is above 1; give pixels, not fractions of the image")
    # A file that states its images' sizes comes from a tool, which knows its units.
    if (
        len(marks) >= FEW_MARKS
        and not any(entry.size for entry in entries)
        and 50 < max(max(mark.centre) for mark in marks) <= 100 * (1 + OUTSIDE)
        and min(width * height for width, height in sizes) >= 4 * 100**2
    ):
        raise entries[0].error("no coordinate is above 100; give pixels, or name the columns `x %` and `y %`")
