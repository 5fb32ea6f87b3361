"""Histograms of oriented gradients (Dalal and Triggs, 2005), in operations that every engine runs fast.

No angle is computed. Split a gradient between the two bin directions beside it, as a sum of vectors:
its share in a bin is the second difference, over the bins, of its rectified projections on their
normals. Differences commute with pooling, so a pixel costs only one convolution and a ReLU.
"""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

NOISE = 3.0
"""A cell whose mean gradient is this many grey levels, or less, counts as nearly flat."""
SLOPE_WEIGHT = 0.5


class Hog(nn.Module):
    """Grey in [0, 1] to a histogram every `step` pixels. A window has `cells` × `cells` of them."""

    normals: Tensor
    pooling: Tensor
    mixing: Tensor
    energy: Tensor

    def __init__(self, window: int, step: int, cells: int, bins: int, *, slopes: bool) -> None:
        """`slopes` adds each cell's mean gradient, which tells dark on light from light on dark."""
        super().__init__()
        inner = window - 2  # the outermost pixels have no gradient
        self.step, self.cells, self.channels = step, cells, bins + 2 * slopes
        self.spacing = inner // (cells * step)
        """How many histograms apart a window's cells are."""
        if not self.spacing:
            raise ValueError(f"at most {inner // step} cells fit a window")
        # Cells overlap and fade out, so that each pixel has the same weight in all.
        apart = self.spacing * step
        taps = np.convolve(np.ones(apart), np.ones(inner - cells * apart + 1))
        pooling = np.outer(taps, taps) / taps.sum() ** 2
        spare = -(bins + 2) % 4  # engines pool fast only with channels in fours
        constants = {
            "normals": np.vstack([_normals(bins), np.zeros((spare, 1, 3, 3))]),
            "pooling": np.tile(pooling, (bins + 2 + spare, 1, 1, 1)),
            "mixing": np.pad(_mixing(bins), ((0, 0), (0, spare)))[: self.channels, :, None, None],
            "energy": np.tile(np.arange(self.channels) < bins, (self.channels, 1))[:, :, None, None],
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        projections = functional.conv2d(images, self.normals).relu()
        pooled = functional.conv2d(projections, self.pooling, stride=self.step, groups=len(self.pooling))
        histograms = functional.conv2d(pooled, self.mixing)
        energy = functional.conv2d(histograms * histograms, self.energy) + NOISE**2
        return histograms / energy.sqrt()

    def of_windows(self, windows: Tensor) -> Tensor:
        """(N, 1, window, window) to (N, features), by row, column and channel."""
        cells: Tensor = self(windows)[:, :, :: self.spacing, :: self.spacing]
        return cells.permute(0, 2, 3, 1).flatten(1)


def _normals(bins: int) -> np.ndarray:
    """Central differences in grey levels, across each bin's direction and one more at each end."""
    angles = np.arange(-1, bins + 1) * math.pi / bins
    across = np.array([[0, 0, 0], [-1, 0, 1], [0, 0, 0]])
    kernels = np.multiply.outer(-np.sin(angles), across) + np.multiply.outer(np.cos(angles), across.T)
    return np.asarray(255 * kernels[:, None])


def _mixing(bins: int) -> np.ndarray:
    """From pooled projections to the bins, and then to the mean gradient along x and y."""
    unit, sin, cos = np.eye(bins + 2), math.sin(math.pi / bins), math.cos(math.pi / bins)
    shares = (unit[:-2] + unit[2:] - 2 * cos * unit[1:-1]) / sin
    # Opposite normals give back the signed projection: relu(p) - relu(-p) = p.
    along_y = unit[1] - unit[-1]
    along_x = (unit[0] - unit[-2] - cos * along_y) / sin
    return np.vstack([shares, SLOPE_WEIGHT * along_x, SLOPE_WEIGHT * along_y])
