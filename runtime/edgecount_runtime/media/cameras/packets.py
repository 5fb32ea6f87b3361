"""What every kind of camera gives."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from edgecount_runtime.media.images import Frame

if TYPE_CHECKING:
    import av
    import av.container

SILENT = "has stopped sending frames"

_BACKLOG_SECONDS = 0.25


class RefusedError(Exception):
    """The camera did not accept the login."""


class Packet(NamedTuple):
    is_key: bool
    """Decoding can start again from here."""
    decode: Callable[[], list[Callable[[], Frame]]]
    """Gives its pictures, each as a function that finishes the work, which most never need."""
    is_backlog: bool = False
    """It may have waited, here or at the camera, while the connection was made."""
    is_skippable: bool = False
    """Only the pictures before the next key frame need it."""


def video_packets(container: "av.container.InputContainer", timeout: float) -> Iterator[Packet]:
    """They can be decoded only while the container is open."""
    from edgecount_runtime.media.decoding import Decoder, video_stream

    stream = video_stream(container)
    decoder, all_keys = Decoder(stream), stream.cctx.codec.intra_only

    def decode_now(packet: "av.Packet[Any]") -> list[Callable[[], Frame]]:
        return [picture.convert for picture in decoder.decode(packet)]

    def decode_alone(packet: "av.Packet[Any]") -> Frame:
        for picture in decoder.decode(packet):
            return picture.convert()
        raise ValueError("sends pictures that cannot be decoded")

    opened = asked = time.monotonic()
    for packet in container.demux(stream):
        now = time.monotonic()
        # When its time runs out, FFmpeg can still hand over the last frame from before the silence.
        if not packet.size or now - asked > 0.99 * timeout:
            return
        is_backlog = now - opened < _BACKLOG_SECONDS
        if all_keys:
            yield picture_packet(partial(decode_alone, packet))._replace(is_backlog=is_backlog)
        else:
            is_skippable = decoder.whole_keys > 1  # the first is whole even where no later one is
            yield Packet(packet.is_keyframe, partial(decode_now, packet), is_backlog, is_skippable)
        asked = time.monotonic()


def picture_packet(decode: Callable[[], Frame]) -> Packet:
    """A packet that no other depends on, and so is decoded only if it is wanted."""
    return Packet(True, lambda: [decode])
