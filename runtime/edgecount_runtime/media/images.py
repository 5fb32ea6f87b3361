"""Image files and arrays to 8-bit BGR frames, and scaling those."""

import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from edgecount_runtime.errors import InputError

Frame = NDArray[Any]
"""uint8, height × width × 3, in OpenCV's BGR order. Once fitted for a detector, × 1."""

MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 2**30
IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".avif"}
    | {".ppm", ".pgm", ".pnm"}
    | {".heic", ".heif"}  # not supported, but a folder's photos must not be passed over in silence
)

_DECODE_FLAGS = {
    8: cv2.IMREAD_REDUCED_COLOR_8,
    4: cv2.IMREAD_REDUCED_COLOR_4,
    2: cv2.IMREAD_REDUCED_COLOR_2,
    1: cv2.IMREAD_COLOR,
}
_TOO_LARGE = f"is past the limit of {MAX_PIXELS // 10**6} megapixels"

# Pillow's warning starts below our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Decoded(NamedTuple):
    frame: Frame
    shrink: int
    """How many of the file's pixels, along a side, each of the frame's stands for."""


def read_image(path: str | os.PathLike[str], needed_side: int | None = None) -> Decoded:
    """Decode a file upright. A JPEG is decoded smaller, and far faster, if it keeps `needed_side`."""
    with reading_image(path):
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(path, "is not a file")
        if not 0 < status.st_size <= MAX_FILE_BYTES:
            raise InputError(path, "is past the limit of 1 GB" if status.st_size else "is empty")
        with Image.open(path) as header:
            check_size(path, *header.size)
            # OpenCV ignores an AVIF's rotation, and darkens a TIFF by its alpha.
            if header.format == "AVIF" or (header.format == "TIFF" and header.has_transparency_data):
                return Decoded(_decode_with_pillow(header), 1)
            is_jpeg = header.format in ("JPEG", "MPO")
            shrink = _shrink(header.size, needed_side) if needed_side and is_jpeg else 1
        content = np.fromfile(path, np.uint8)
        # Unlike imread, imdecode refuses a truncated JPEG.
        frame = cv2.imdecode(content, _DECODE_FLAGS[shrink])
        if is_jpeg and frame is not None:
            _refuse_grey_filler(frame, content)
    if frame is None:
        raise InputError(path, "cannot be decoded: it is truncated, damaged or of an unsupported kind")
    return Decoded(frame, shrink)


@contextmanager
def reading_image(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever a decoder raises into one line about the file."""
    try:
        yield
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(path, _TOO_LARGE) from error
    except UnidentifiedImageError as error:
        raise InputError(path, "is not an image of a supported kind, or its header is damaged") from error
    except (OSError, ValueError, SyntaxError, RuntimeError, cv2.error) as error:
        raise InputError(path, error) from error


def check_size(source: str | os.PathLike[str], width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(source, f"{width}×{height} {_TOO_LARGE}")


def check_frame(frame: object) -> Frame:
    """Return a caller's array if it is a usable frame."""
    if not isinstance(frame, np.ndarray):
        raise InputError("input", f"expected a path or a NumPy array, got {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
        raise InputError(
            "array", f"expected uint8 BGR of shape (height, width, 3), got {frame.dtype} {frame.shape}"
        )
    check_size("array", frame.shape[1], frame.shape[0])
    return frame


def rescale(frame: Frame, scale: float, step: int = 1) -> Frame:
    """Scale a frame, to the nearest whole steps, without skipping any of its pixels."""
    height, width = (whole_steps(side * scale, step) for side in frame.shape[:2])
    # Halving averages four pixels, many times faster than INTER_AREA does at other scales.
    while frame.shape[0] > 2 * height and frame.shape[1] > 2 * width:
        frame = cv2.resize(frame, (frame.shape[1] // 2, frame.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    if frame.shape[:2] == (height, width):
        return frame
    return cv2.resize(frame, (width, height), interpolation=cv2.INTER_LINEAR)


def whole_steps(length: float, step: int) -> int:
    return step * max(1, round(length / step))


def _decode_with_pillow(image: Image.Image) -> Frame:
    from PIL import ImageOps

    return cv2.cvtColor(np.asarray(ImageOps.exif_transpose(image).convert("RGB")), cv2.COLOR_RGB2BGR)


def _refuse_grey_filler(frame: Frame, content: NDArray[np.uint8]) -> None:
    """Where a JPEG's data runs out before its end marker, the rest comes out mid-grey, with no error.

    A strict decoder tells that from a picture that really has a grey corner. It is not used for
    all files, since it also refuses the harmless stray bytes of many cameras.
    """
    if [128, 128, 128] in frame[[0, 0, -1, -1], [0, -1, 0, -1]].tolist():
        import simplejpeg

        try:
            simplejpeg.decode_jpeg(content, min_height=1, min_width=1, strict=True)
        except ValueError as error:
            if "premature end" in str(error).lower():
                raise ValueError("is damaged: part of the picture is missing") from error


def _shrink(size: tuple[int, int], needed_side: int) -> int:
    return next((shrink for shrink in _DECODE_FLAGS if shrink <= min(size) // needed_side), 1)
