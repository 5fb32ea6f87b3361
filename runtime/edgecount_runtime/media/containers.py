"""Whether a video file is shorter than it says it is.

OpenCV ends a truncated video as it ends a whole one, and its frame count is only an estimate: edit
lists and long audio tracks both raise it. The sizes that containers declare are exact.
"""

import os
from typing import BinaryIO

_EBML = b"\x1a\x45\xdf\xa3"
_MAX_PARTS = 100_000


def is_cut_short(file: BinaryIO) -> bool:
    """Knows MP4 and MOV, AVI, and Matroska and WebM. Other containers declare no size."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    start = file.read(8)
    if start[4:] == b"ftyp":
        part_size = _box_size
    elif start[:4] == b"RIFF":
        part_size = _chunk_size
    elif start[:4] == _EBML:
        part_size = _element_size
    else:
        return False
    position = 0
    for _ in range(_MAX_PARTS):
        file.seek(position)
        if not (length := part_size(file.read(16))):
            break
        position += length
    return position > size


# Each gives the whole size of the top-level part that starts with `head`, or 0 if it is none or has none.


def _box_size(head: bytes) -> int:
    if head[4:8] not in (b"ftyp", b"moov", b"moof", b"mdat", b"free", b"skip", b"wide", b"sidx", b"uuid"):
        return 0
    size = int.from_bytes(head[:4])
    return int.from_bytes(head[8:16]) if size == 1 else size


def _chunk_size(head: bytes) -> int:
    size = int.from_bytes(head[4:8], "little")
    return 8 + size if head[:4] == b"RIFF" and size != 0xFFFFFFFF else 0


def _element_size(head: bytes) -> int:
    if len(head) < 5 or head[:4] not in (_EBML, b"\x18\x53\x80\x67"):  # the header, or the segment
        return 0
    width = 9 - head[4].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(head[4 : 4 + width]) & unknown
    return 0 if size == unknown else 4 + width + size
