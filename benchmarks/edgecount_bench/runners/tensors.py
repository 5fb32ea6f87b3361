"""Named arrays in a file, for another process or machine."""

import json
from pathlib import Path

import numpy as np

from edgecount_runtime.engines import Tensors


def write_tensors(path: Path, groups: list[Tensors]) -> None:
    # A graph's names can be anything, so the arrays are stored by number.
    arrays = [array for group in groups for array in group.values()]
    np.savez(path, *arrays, names=json.dumps([list(group) for group in groups]))


def read_tensors(path: Path) -> list[Tensors]:
    with np.load(path) as stored:
        arrays = (stored[f"arr_{number}"] for number in range(len(stored) - 1))
        return [{name: next(arrays) for name in names} for names in json.loads(stored["names"].item())]
