"""Blocks that several networks use."""

from torch import nn


def conv(inputs: int, outputs: int, kernel: int, stride: int = 1, *, pad: bool = True) -> nn.Sequential:
    """Convolution and ReLU. The batch norm between them folds into the weights at export."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 if pad else 0, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
