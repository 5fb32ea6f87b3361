"""Packets to pictures with PyAV, for files and cameras alike."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple, cast

import av
import av.container
import cv2
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from edgecount_runtime.media.images import MAX_PIXELS, Frame, with_square_pixels

_PIXELS_FOR_ONE_THREAD = 640 * 480
"""A frame so small is decoded sooner than it is handed between threads."""


class Layout(NamedTuple):
    """How stored pixels are meant to be shown."""

    pixel_aspect: float = 1
    transposed: bool = False
    mirrored: bool = False
    flipped: bool = False


class Picture(NamedTuple):
    """A decoded frame. Converting it costs about as much again, so that is left until it is wanted."""

    decoded: av.VideoFrame
    layout: Layout
    reformatter: VideoReformatter

    def convert(self) -> Frame:
        frame: Frame = self.reformatter.reformat(self.decoded, format="bgr24", threads=1).to_ndarray()
        frame = with_square_pixels(frame, self.layout.pixel_aspect)
        if self.layout.transposed:
            frame = cv2.transpose(frame)
        if self.layout.mirrored:
            frame = cv2.flip(frame, 1)
        return cv2.flip(frame, 0) if self.layout.flipped else frame


def video_stream(container: av.container.InputContainer) -> av.VideoStream:
    """The main video, which is not an audio file's cover picture."""
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.disposition & av.stream.Disposition.attached_pic:
        raise ValueError("holds no video")
    if not stream.cctx:
        raise ValueError("holds video in a coding that FFmpeg cannot decode")
    return stream


class Decoder:
    def __init__(self, stream: av.VideoStream, threads: int = 1) -> None:
        self.failures = 0
        """Packets that could not be decoded, and frames whose references were lost."""
        self.whole_keys = 0
        """The latest key packets in a row that each gave a whole picture at once, needing none before it."""
        self._codec = codec = stream.cctx
        codec.thread_count = threads if codec.width * codec.height > _PIXELS_FOR_ONE_THREAD else 1
        codec.thread_type = "FRAME"
        # Without `output_corrupt`, FFmpeg drops frames whose references were lost, and does not say so.
        codec.options = {"max_pixels": str(MAX_PIXELS), "flags": "+output_corrupt"}
        # A container's own aspect ratio overrides the codec's, which can change midway.
        declared = stream.sample_aspect_ratio
        self._declared_aspect = declared if declared != codec.sample_aspect_ratio else None
        # H.264 may have no key frames, but its decoder, unlike others, marks frames that lack a reference.
        self._has_reference = codec.name == "h264" or codec.codec.intra_only
        self._layout: Layout | None = None
        self._reformatter = VideoReformatter()

    def decode(self, packet: "av.Packet[Any] | None") -> Iterator[Picture]:
        """With no packet, the frames that the codec still holds."""
        frames = self._frames(packet)
        if packet is not None and packet.is_keyframe:
            is_whole = [(one.pts, one.pict_type) for one in frames] == [(packet.pts, PictureType.I)]
            self.whole_keys = self.whole_keys + 1 if is_whole else 0
        for frame in frames:
            self._has_reference |= frame.key_frame or frame.pict_type == PictureType.I
            if not self._has_reference or (frame.is_corrupt and not frame.decode_error_flags):  # mostly grey
                self.failures += 1
                continue
            if frame.key_frame or not self._layout:
                self._layout = self._layout_of(frame)
            yield Picture(frame, self._layout, self._reformatter)

    def _frames(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        with suppress(av.FFmpegError):
            return self._codec.decode(packet)
        self.failures += 1
        return []

    def _layout_of(self, frame: av.VideoFrame) -> Layout:
        aspect = float(self._declared_aspect or self._codec.sample_aspect_ratio or 1)
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return Layout(aspect)
        a, b, _, c, d = struct.unpack_from("5i", cast(bytes, matrix))  # x' = ax + cy and y' = bx + dy
        return Layout(aspect, True, c < 0, b < 0) if abs(b) > abs(a) else Layout(aspect, False, a < 0, d < 0)


def cause_of(error: av.FFmpegError) -> str:
    """Its own text would repeat the address, password and all."""
    return str(error.strerror).lower()
