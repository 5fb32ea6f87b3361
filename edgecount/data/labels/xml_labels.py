"""Telling the XML formats apart."""

from pathlib import Path
from xml.etree import ElementTree

from edgecount.data.labels import cvat, voc
from edgecount.data.labels.marks import Labelled, read_bytes
from edgecount_runtime.errors import InputError, describe

_READER_OF_ROOT = {"annotations": cvat.read, "annotation": voc.read}


def read(path: Path) -> list[Labelled] | None:
    """None for XML of something else."""
    content = read_bytes(path, 256)
    if b"<annotation" not in content:
        return None
    try:
        root = ElementTree.fromstring(content)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(path, f"cannot be read as XML: {describe(error)}") from error
    return _READER_OF_ROOT[root.tag](path, root) if root.tag in _READER_OF_ROOT else None
