"""Labels for squeezed stills. Tools mark the stored pixels, and models see the stretched picture."""

from dataclasses import replace

import numpy as np

from edgecount.data.labels.orientation import Orientation
from edgecount.data.samples import DataSet, Sample
from edgecount_runtime.errors import InputError


def unsqueezed(data: DataSet) -> DataSet:
    train, validation, test = (
        list(map(_sample, split)) for split in (data.train, data.validation, data.test)
    )
    return replace(data, train=train, validation=validation, test=test)


def _sample(sample: Sample) -> Sample:
    if not sample.has_points:
        return sample
    try:
        image = Orientation.of(sample.path)
    except InputError:
        return sample  # training and scoring report the file
    if image.upright_size == image.turned_size:
        return sample
    stretch = np.divide(image.upright_size, image.turned_size, dtype=np.float32)
    return replace(
        sample,
        label=sample.points * stretch,
        corners=None if sample.corners is None else sample.corners * np.tile(stretch, 2),
        sizes=None if sample.sizes is None else sample.sizes * np.sqrt(stretch.prod()),
    )
