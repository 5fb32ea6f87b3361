"""A video file's packets, and the signs that some are missing. FFmpeg passes over most damage in silence."""

import io
import math
import mmap
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any, BinaryIO

import av
import av.container

from edgecount_runtime.media.decoding import video_stream

REORDERED = 4
"""Frames by which the order of showing can trail that of storing."""

_OPTIONS = {
    "protocol_whitelist": "file",  # a playlist must not make FFmpeg fetch its parts
    "fflags": "+sortdts",  # reads an AVI by its index, the only true times after a gap
}
_HEADER_BYTES = 1024
"""More than a container puts between two packets, apart from a share of their size."""
_UNKNOWN_LENGTH = 2**30
"""What FFmpeg gives as the length of an AVI that it writes to a pipe."""
_SEARCHED_BYTES = 2**16
"""How far FFmpeg searches for the next packet of MPEG-TS before it gives an error."""
_AVI_INDEX_ENTRY_BYTES = 16
_FRAGMENT = b"moof\0\0\0\x10mfhd"


class Demuxer(ExitStack):
    def __init__(self, file: BinaryIO) -> None:
        super().__init__()
        self._file, self._size = file, os.fstat(file.fileno()).st_size
        # FFmpeg goes by a name's suffix, and would play a `.txt` file as an animation.
        self._path = f"/dev/fd/{file.fileno()}"
        self._container = self.enter_context(av.open(self._path, container_options=_OPTIONS))
        self.stream = video_stream(self._container)
        self.format = self._container.format.name.partition(",")[0]
        self.period = 1 / float(self.stream.guessed_rate or 25)
        self.losses = 0
        """Places where packets were lost so far."""
        self.truncated = False
        """Known once all the packets are read."""
        self._end, self._position = 0, -1

    def packets(self) -> Iterator["av.Packet[Any]"]:
        yield from self._read(self._container)
        resumed = 0
        # FFmpeg ends a fragmented MP4 at the first fragment that it cannot find.
        while self.format == "mov" and (rest := self._from_next_fragment(max(self._end, resumed))):
            self.losses += 1
            resumed = rest.fragment + len(_FRAGMENT)
            with rest, suppress(av.FFmpegError), av.open(rest, "r", "mov") as container:
                yield from self._read(container, rest.fragment)

    def _read(self, container: av.container.InputContainer, start: int = 0) -> Iterator["av.Packet[Any]"]:
        stream = container.streams[self.stream.index]
        last: av.Packet[Any] | None = None
        skipped, since_skip, is_cut, seconds = 0, math.inf, False, 0.0
        for packet in self._past_errors(container):
            if not packet.size or (packet.pos or start) < start:
                continue
            is_cut, seconds = packet.is_corrupt, max(seconds, _seconds(packet) or 0)
            skipped += self._bytes_before(packet)
            if packet.stream_index == stream.index:
                if last:
                    since_skip = 0 if skipped > _HEADER_BYTES + last.size / 16 else since_skip + 1
                    # Time also jumps where a recorder paused, but then no bytes are passed over.
                    self.losses += since_skip <= REORDERED and self._jumps(last, packet)
                last, skipped = packet, 0
                yield packet
        index = stream.index_entries
        self.truncated = is_cut or (len(index) > 0 and index[-1].pos + index[-1].size > self._size)
        self._check_end(seconds, (_seconds(last) or 0) if last else 0)

    def _past_errors(self, container: av.container.InputContainer) -> Iterator["av.Packet[Any]"]:
        for _ in range(2 + self._size // _SEARCHED_BYTES):
            with suppress(av.FFmpegError):
                yield from container.demux()
                return
            self.losses += 1

    def _bytes_before(self, packet: "av.Packet[Any]") -> int:
        """Those since the last packet of any stream. Packets that are stored together share a position."""
        start = self._end if packet.pos in (None, self._position) else packet.pos or 0
        skipped = max(0, start - self._end)
        self._position, self._end = packet.pos or self._position, max(self._end, start + packet.size)
        return skipped

    def _jumps(self, last: "av.Packet[Any]", packet: "av.Packet[Any]") -> bool:
        before, now = _seconds(last), _seconds(packet)
        step = max(self.period, float((last.duration or 0) * last.time_base))
        return before is not None and now is not None and now - before > 1.5 * step

    def _check_end(self, seconds: float, video_seconds: float) -> None:
        """Look for a lost end, in the formats that list no frames at their start."""
        unread = self._size - self._end
        if self.format == "avi" and self.stream.frames < _UNKNOWN_LENGTH:
            if float(self.stream.frames * self.stream.time_base) - video_seconds > 2.5 * self.period:
                self.losses += 1
                self.truncated |= unread < _AVI_INDEX_ENTRY_BYTES * self.stream.frames
        elif self.format == "matroska":
            is_short = (self._container.duration or 0) / av.time_base - seconds > 5 * self.period
            self.losses += is_short and unread > _HEADER_BYTES + self._size / 100
            self.truncated |= self._segment_end() > self._size
        elif self.format == "mpegts":
            self.losses += not any(
                os.pread(self._file.fileno(), _HEADER_BYTES, max(0, self._size - _HEADER_BYTES))
            )

    def _segment_end(self) -> int:
        """Where a Matroska file says that it ends, or 0. Its duration may be wrong in a whole file."""
        head = os.pread(self._file.fileno(), 128, 0)
        _, _, rest = head.partition(b"\x18\x53\x80\x67")
        width = 9 - rest[0].bit_length() if rest else 0
        unknown = (1 << 7 * width) - 1
        size = int.from_bytes(rest[:width]) & unknown
        return 0 if size == unknown else len(head) - len(rest) + width + size

    def _from_next_fragment(self, start: int) -> "_Resumed | None":
        with mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if (fragment := content.find(_FRAGMENT, start) - 4) < 0:
                return None
            header = content.find(b"moov") - 4
            header_end = header + int.from_bytes(content[header : header + 4])
        return _Resumed(self._path, header_end, fragment) if 0 <= header < header_end < fragment else None


def _seconds(packet: "av.Packet[Any]") -> float | None:
    stamp = packet.pts if packet.dts is None else packet.dts
    return None if stamp is None else float(stamp * packet.time_base)


class _Resumed(io.FileIO):
    """An MP4 file in which all between the header and one fragment reads as a box of free space."""

    def __init__(self, path: str, header_end: int, fragment: int) -> None:
        super().__init__(path)
        self.fragment, self._start = fragment, header_end
        self._box = struct.pack(">I4sQ", 1, b"free", fragment - header_end)

    def read(self, size: int | None = -1, /) -> bytes:
        offset = self._start - self.tell()
        content = bytearray(super().read(size))
        for position, byte in enumerate(self._box, offset):
            if 0 <= position < len(content):
                content[position] = byte
        return bytes(content)
