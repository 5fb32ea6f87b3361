"""Finding the pictures in MJPEG by their own markers, since cameras get boundaries and lengths wrong."""

import re
from collections.abc import Iterable, Iterator

MAX_PICTURE_BYTES = 2**26

START, _END = b"\xff\xd8\xff", b"\xff\xd9"
_SCAN = 0xDA
_AFTER_SCAN = re.compile(rb"\xff[\xd8\xd9]")  # the end, or the next start if a camera leaves the end out


def split_jpegs(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each picture, as soon as its last byte has come."""
    buffer, searched = bytearray(), 0
    for chunk in chunks:
        buffer += chunk
        while (start := buffer.find(START)) >= 0:
            del buffer[:start]
            if (scan := _end_of_header(buffer)) is None:
                break
            if not (end := _AFTER_SCAN.search(buffer, max(scan, searched))):
                searched = len(buffer) - 1
                break
            yield bytes(buffer[: end.start()]) + _END
            del buffer[: end.start()]
            searched = 0
        else:
            del buffer[: 1 - len(START)]
        if len(buffer) > MAX_PICTURE_BYTES:
            raise ValueError("sends a picture past the limit of 64 MB")


def _end_of_header(picture: bytearray) -> int | None:
    """None until it has all come. A header can hold a thumbnail, with an end marker of its own."""
    position = 2
    while position + 4 <= len(picture):
        prefix, marker = picture[position : position + 2]
        if prefix != 0xFF or marker in (_SCAN, START[1], _END[1]):
            return position
        position += 1 if marker == 0xFF else 2 + int.from_bytes(picture[position + 2 : position + 4])
    return None
