"""Data sets, one layout a file. Each `read` returns None for a folder that is not its layout."""

import logging
from pathlib import Path

from edgecount.data.layouts import brt, cmu, crops, level_folders, mall, own_labels, pets, shanghaitech, ucf
from edgecount.data.samples import DataSet
from edgecount.data.unsqueezing import unsqueezed
from edgecount_runtime.errors import InputError
from edgecount_runtime.media.sources import list_files

_LAYOUTS = {
    "Beijing BRT": brt.read,
    "ShanghaiTech": shanghaitech.read,
    "UCF_CC_50 or UCF-QNRF": ucf.read,
    "Mall": mall.read,
    "PETS2009": pets.read,
    "CMU+MIT": cmu.read,
    "positives/ and negatives/": crops.read,
    "CSV, COCO, LabelMe, CVAT, Label Studio, YOLO or VOC": own_labels.read,
    "low/ medium/ high/ folders": level_folders.read,
}

log = logging.getLogger(__name__)


def find_data(root: Path) -> DataSet | None:
    """None for a folder with no labels in a known layout. Faulty labels are an error."""
    return next((unsqueezed(data) for read in _LAYOUTS.values() if (data := read(root))), None)


def open_data(root: Path) -> DataSet:
    if not root.is_dir():
        raise InputError(root, "is not a folder")
    if data := find_data(root):
        if not (data.split("all") or data.crops):
            raise InputError(root, "holds no labelled images")
        if data.unlabelled:
            log.warning(
                "left out %d images that no label names, first %s; docs/data.md shows how to mark empty ones",
                len(data.unlabelled),
                data.unlabelled[0],
            )
        return data
    for path in list_files(root, own_labels.READERS.keys()):
        raise InputError(path, "has no labels in a format of docs/data.md, such as a table of image,x,y")
    raise InputError(root, f"has no labels in a known layout ({', '.join(_LAYOUTS)}); see docs/data.md")
