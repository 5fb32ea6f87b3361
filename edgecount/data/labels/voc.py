"""Pascal VOC: one XML file for each image."""

from pathlib import Path
from xml.etree.ElementTree import Element

from edgecount.data.labels.image_index import image_of_label_file
from edgecount.data.labels.marks import Labelled, Mark, stated_size
from edgecount_runtime.errors import InputError
from edgecount_runtime.tables import plain_number


def read(path: Path, root: Element) -> list[Labelled]:
    try:
        size = stated_size(
            *(plain_number(root.findtext(f"size/{side}") or "0") for side in ("width", "height"))
        )
    except ValueError as error:
        raise InputError(path, f"size: {error}") from error
    marks = [_mark(f"object {number}", item) for number, item in enumerate(root.iterfind("object"), 1)]
    # The name inside goes stale when an image and its file are renamed, so the file's own comes first.
    written = root.findtext("filename", "").strip()
    return [Labelled(path, "filename", image_of_label_file(path), size, marks=marks, other_names=(written,))]


def _mark(place: str, item: Element) -> Mark:
    kind = item.findtext("name", "").strip()
    heads = [part for part in item.iterfind("part") if part.findtext("name", "").strip().lower() == "head"]
    boxed = heads[0] if heads else item
    try:
        x1, y1, x2, y2 = (
            plain_number(boxed.findtext(f"bndbox/{end}", "")) for end in ("xmin", "ymin", "xmax", "ymax")
        )
    except ValueError as error:
        return Mark(place, kind, fault=f"needs a <bndbox> of four numbers: {error}")
    return Mark(place, kind, (x1, y1, x2, y2), part="head" if heads else "")
