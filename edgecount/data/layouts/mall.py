"""Mall: `frames/seq_NNNNNN.jpg` and `mall_gt.mat`."""

from pathlib import Path

import numpy as np

from edgecount.data.files import as_points, children, images_in, read_mat
from edgecount.data.samples import DataSet, Sample
from edgecount_runtime.errors import InputError

TRAIN_FRAMES = 800


def read(root: Path) -> DataSet | None:
    parts = children(root)
    if not {"frames", "mall_gt.mat"} <= parts.keys():
        return None
    labels = parts["mall_gt.mat"]
    try:
        points = [as_points(frame["loc"][0, 0], labels) for frame in read_mat(labels, "frame")[0]]
    except (IndexError, TypeError) as error:
        raise InputError(labels, "does not hold `frame{i}.loc` as Mall's labels do") from error
    train: list[Sample] = []
    test: list[Sample] = []
    for image in images_in(parts["frames"]):
        number = image.stem.lower().removeprefix("seq_")
        if not (number.isdecimal() and 1 <= int(number) <= len(points)):
            raise InputError(image, f"is not one of the {len(points)} frames in {labels.name}")
        (train if int(number) <= TRAIN_FRAMES else test).append(Sample(image, points[int(number) - 1]))
    # No Mall frame is `low` by the default thresholds, so its levels are thirds of the training counts.
    medium, high = np.quantile([len(heads) for heads in points[:TRAIN_FRAMES]], [1 / 3, 2 / 3])
    thresholds = round(medium), round(high)
    return DataSet("Mall", train, test, thresholds=thresholds, scenes="one camera in a shopping centre")
