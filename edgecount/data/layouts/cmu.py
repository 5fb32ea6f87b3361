"""CMU+MIT: images at any depth, and `ground_truth_bboxes.txt` with rows of `name x1 y1 x2 y2`."""

from pathlib import Path

import numpy as np

from edgecount.data.files import children, images_in
from edgecount.data.labels.marks import read_labels
from edgecount.data.samples import DataSet, Sample
from edgecount_runtime.errors import InputError
from edgecount_runtime.tables import plain_number


def read(root: Path) -> DataSet | None:
    if not (labels := children(root).get("ground_truth_bboxes.txt")):
        return None
    images = list(images_in(root))
    # An image that no row names has no face.
    corners: dict[str, list[list[float]]] = {image.name.lower(): [] for image in images}
    if len(corners) < len(images):
        raise InputError(root, f"has two images of one name, which {labels.name} cannot tell apart")
    for number, line in enumerate(read_labels(labels, 16).splitlines(), 1):
        try:
            if cells := line.split():
                name, x1, y1, x2, y2 = cells[0], *map(plain_number, cells[1:])
                # Its pixels count from 1, and include both ends.
                corners[name.lower()].append([x1 - 1, y1 - 1, x2, y2])
        except (KeyError, ValueError):
            raise InputError(
                labels, f"row {number}: is not an image of this folder and four numbers"
            ) from None
    samples = []
    for image in images:
        boxes = np.array(corners[image.name.lower()], np.float32).reshape(-1, 4)
        sizes = np.sqrt(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1))
        samples.append(Sample(image, (boxes[:, :2] + boxes[:, 2:]) / 2, boxes, sizes=sizes))
    return DataSet("CMU+MIT", [], samples)
