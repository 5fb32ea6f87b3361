"""Image files and arrays to 8-bit BGR frames, and scaling those."""

import io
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
from PIL.ImageFile import ImageFile

from edgecount_runtime.errors import InputError
from edgecount_runtime.media.depth import to_8_bits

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
_JPEGS = "JPEG", "MPO"
_EXIF_ORIENTATION = 0x0112
_MAX_PIXEL_ASPECT = 4
_TOO_LARGE = f"is past the limit of {MAX_PIXELS // 10**6} megapixels"

# Pillow's warning starts below our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Decoded(NamedTuple):
    frame: Frame
    shrink: int
    """How many of the file's pixels, along a side, each of the frame's stands for."""


def read_image(path: str | os.PathLike[str], needed_side: int | None = None) -> Decoded:
    """Decode an image file to 8-bit BGR, upright.

    Args:
        path: A file of any supported kind, with any name.
        needed_side: A JPEG is decoded smaller, and far faster, if its shorter side keeps this length.

    Raises:
        InputError: The file is missing, damaged, too large or not an image.

    Example:
        >>> read_image("platform.jpg").frame.shape
        (640, 360, 3)
    """
    with reading_image(path):
        status = Path(path).stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError(path, "is not a file")
        if not 0 < status.st_size <= MAX_FILE_BYTES:
            raise InputError(path, "is past the limit of 1 GB" if status.st_size else "is empty")
        content = Path(path).read_bytes()
    return decode_image(content, path, needed_side)


def decode_image(
    content: bytes,
    name: str | os.PathLike[str],
    needed_side: int | None = None,
) -> Decoded:
    """As `read_image`, of a file's content. `name` is for errors."""
    with reading_image(name), Image.open(io.BytesIO(content)) as header:
        check_size(name, *header.size)
        shrink = _shrink(header.size, needed_side) if needed_side and header.format in _JPEGS else 1
        frame = (
            _from_pillow(header) if _needs_pillow(header) else _decode_with_opencv(content, header, shrink)
        )
        return Decoded(with_square_pixels(frame, pixel_aspect_of(header)), shrink)


def is_image(path: str | os.PathLike[str]) -> bool:
    """By its first bytes."""
    try:
        with reading_image(path), Image.open(path) as header:
            return header.format != "MPEG"  # Pillow knows that video's header
    except InputError as error:
        return not isinstance(error.__cause__, UnidentifiedImageError)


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
    """A caller's array or PIL image as a frame, if it is usable."""
    if isinstance(frame, Image.Image):
        with reading_image("PIL image"):
            check_size("PIL image", *frame.size)
            # A resized copy keeps the file's `info`, which no longer describes it.
            aspect = pixel_aspect_of(frame) if isinstance(frame, ImageFile) else 1
            return with_square_pixels(_from_pillow(frame), aspect)
    if not isinstance(frame, np.ndarray):
        raise InputError(
            "input", f"expected a path, a PIL image or a NumPy array, got {type(frame).__name__}"
        )
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
        raise InputError(
            "array", f"expected uint8 BGR of shape (height, width, 3), got {frame.dtype} {frame.shape}"
        )
    check_size("array", frame.shape[1], frame.shape[0])
    return frame


def rescale(frame: Frame, scale: float, step: int = 1) -> Frame:
    """Scale a frame, to the nearest whole steps, without skipping any of its pixels."""
    return resize(frame, *(whole_steps(side * scale, step) for side in frame.shape[:2]))


def resize(frame: Frame, height: int, width: int) -> Frame:
    # Halving averages four pixels, many times faster than INTER_AREA does at other scales.
    while frame.shape[0] > 2 * height and frame.shape[1] > 2 * width:
        frame = cv2.resize(frame, (frame.shape[1] // 2, frame.shape[0] // 2), interpolation=cv2.INTER_LINEAR)
    if frame.shape[:2] == (height, width):
        return frame
    return cv2.resize(frame, (width, height), interpolation=cv2.INTER_LINEAR)


def whole_steps(length: float, step: int) -> int:
    return step * max(1, round(length / step))


def with_square_pixels(frame: Frame, pixel_aspect: float) -> Frame:
    height, width, _ = frame.shape
    size = unsqueezed_size(width, height, pixel_aspect)
    return frame if size == (width, height) else cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC)


def unsqueezed_size(width: int, height: int, pixel_aspect: float) -> tuple[int, int]:
    """The squeezed side is stretched, so that no detail is lost. The aspect is width over height."""
    size = round(width * max(1, pixel_aspect)), round(height / min(1, pixel_aspect))
    is_plausible = 1 / _MAX_PIXEL_ASPECT <= pixel_aspect <= _MAX_PIXEL_ASPECT
    return size if is_plausible and size[0] * size[1] <= MAX_PIXELS else (width, height)


def pixel_aspect_of(header: ImageFile) -> float:
    """From a JPEG's or PNG's densities with no unit, which is how a recorder's stills declare it."""
    info = header.info
    across, down = info["jfif_density"] if info.get("jfif_unit") == 0 else info.get("aspect", (1, 1))
    if across == down or not across or not down:
        return 1
    # FFmpeg, which makes most such files, writes the pixel's width and height here.
    is_turned = header.getexif().get(_EXIF_ORIENTATION, 1) in (5, 6, 7, 8)
    return float(down / across if is_turned else across / down)


def _needs_pillow(header: ImageFile) -> bool:
    """OpenCV can ignore AVIF's and WebP's rotation and a low `maxval`, and misreads some TIFFs."""
    return (
        header.format in ("AVIF", "WEBP")
        or (header.format == "TIFF" and (header.has_transparency_data or header.mode in ("F", "I")))
        or (_declared_white(header) or 255) < 255
    )


def _declared_white(header: ImageFile) -> int | None:
    """A PNM's `maxval`, unless it is simply the most that its bytes hold."""
    arguments = header.tile[0].args if header.format == "PPM" and header.mode != "F" else None
    return arguments[-1] if isinstance(arguments, tuple) and arguments[-1] not in (255, 65535) else None


def _decode_with_opencv(content: bytes, header: ImageFile, shrink: int) -> Frame:
    is_jpeg = header.format in _JPEGS
    flags = _DECODE_FLAGS[shrink] if is_jpeg else cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
    # Unlike imread, imdecode refuses a truncated JPEG.
    if (frame := cv2.imdecode(np.frombuffer(content, np.uint8), flags)) is None:
        raise ValueError("cannot be decoded: it is truncated, damaged or of an unsupported kind")
    if is_jpeg:
        _refuse_grey_filler(frame, content)
    return to_8_bits(frame, _declared_white(header))


def _from_pillow(image: Image.Image) -> Frame:
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # Pillow would clip these to 255
        return cv2.cvtColor(to_8_bits(np.asarray(image)), cv2.COLOR_GRAY2BGR)
    return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)


def _refuse_grey_filler(frame: Frame, content: bytes) -> None:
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
