"""Deeper samples to 8 bits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_WHITES = 255, 1023, 4095, 16383, 65535
"""Of the depths that sensors have. Cameras store them all in 16 bits, and the file does not say which."""
_SAMPLES = 2**18
_BYTE_REPEATED = 257


def to_8_bits(pixels: NDArray[Any], white: float | None = None) -> NDArray[np.uint8]:
    """Unless it is given, white is the least usual one that holds the picture."""
    if pixels.dtype == np.uint8:
        return pixels
    scaled = np.multiply(pixels, 255 / (white or _white_of(pixels)), dtype=np.float32)
    return np.asarray(np.rint(np.clip(scaled, 0, 255, out=scaled), out=scaled), np.uint8)


def _white_of(pixels: NDArray[Any]) -> float:
    sample = pixels.ravel()[:: pixels.size // _SAMPLES | 1]
    darkest, brightest = np.quantile(sample, [0.001, 0.999])  # a few pixels may be dead or stuck
    if pixels.dtype.kind == "f":
        if -0.1 <= darkest <= brightest <= 1.1:
            return 1
        if not (darkest >= 0 and brightest >= 32):
            raise ValueError("has floating-point values of an unclear range; save it with 8 or 16 bits")
    if darkest < 0 or brightest > _WHITES[-1]:
        raise ValueError("has values outside 0 to 65535; save it with 8 or 16 bits")
    if not (sample % _BYTE_REPEATED).any():  # made from 8 bits, however dark
        return _WHITES[-1]
    return next(white for white in _WHITES if brightest <= white)
