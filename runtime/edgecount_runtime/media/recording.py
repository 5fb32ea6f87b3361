"""A video file's pictures, each at its true time, and an account of any damage."""

import math
import os
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av

from edgecount_runtime.errors import InputError
from edgecount_runtime.media.decoding import Decoder, Picture
from edgecount_runtime.media.demuxing import REORDERED, Demuxer
from edgecount_runtime.media.images import check_size


@contextmanager
def open_recording(path: str | os.PathLike[str]) -> Iterator[Demuxer]:
    """Whatever reading raises inside the block becomes one line about the file."""
    try:
        if not stat.S_ISREG(Path(path).stat().st_mode):
            raise InputError(path, "is not a file")
        with Path(path).open("rb") as file, Demuxer(file) as demuxer:
            check_size(path, demuxer.stream.cctx.width, demuxer.stream.cctx.height)
            yield demuxer
    except InputError:
        raise
    except av.FFmpegError as error:
        raise InputError(path, "is not a video, or is empty, truncated or damaged") from error
    except (OSError, ValueError) as error:
        raise InputError(path, error) from error


def timed_pictures(demuxer: Demuxer, threads: int) -> Iterator[tuple[Picture, float]]:
    """Every picture that can be had, and its time. After the last, any damage raises `ValueError`."""
    reader, clock = _Reader(demuxer, threads), _Clock(demuxer)
    damage = _Damage(demuxer.period, delay=2 * REORDERED + threads)
    count = 0
    for picture, stamp in reader.pictures():
        seconds = clock.seconds(stamp, picture.decoded.key_frame)
        damage.add(seconds, reader.faults, picture.decoded.is_corrupt)
        count += 1
        yield picture, seconds
    if not count:
        raise ValueError("has no frame that can be decoded")
    if causes := damage.describe(reader.faults, demuxer.truncated, count):
        raise ValueError(causes)


class _Reader:
    def __init__(self, demuxer: Demuxer, threads: int) -> None:
        self._demuxer, self._decoder = demuxer, Decoder(demuxer.stream, threads)
        self._excused = self._corrupt_packets = 0
        self._starts_with_key = True
        self._avi_stamps: deque[int] = deque()

    @property
    def faults(self) -> int:
        return self._demuxer.losses + self._decoder.failures - self._excused + self._corrupt_packets

    def pictures(self) -> Iterator[tuple[Picture, int | None]]:
        last = None
        for number, picture in enumerate(self._decode()):
            # A recording that was cut out of a longer one may start between two key frames.
            if not (number or self._starts_with_key or self._demuxer.stream.frames):
                self._excused = self._decoder.failures
            frame = picture.decoded
            # A frame from before a gap can come out after some that follow the gap.
            if self.faults and not frame.key_frame and (last or 0) - (frame.time or math.inf) > 1:
                continue
            last = frame.time
            yield picture, self._stamp(frame)

    def _decode(self) -> Iterator[Picture]:
        since_corrupt = math.inf
        for number, packet in enumerate(self._demuxer.packets()):
            if not number:
                self._starts_with_key = packet.is_keyframe
            # Where two MPEG-TS files were joined, a whole packet just before a key frame is marked corrupt.
            since_corrupt = 0 if packet.is_corrupt else since_corrupt + 1
            since_corrupt = math.inf if packet.is_keyframe else since_corrupt
            self._corrupt_packets += since_corrupt == 3
            if self._demuxer.format == "avi" and packet.dts is not None:
                self._avi_stamps.append(packet.dts)
            failures = self._decoder.failures
            pictures = list(self._decoder.decode(packet))
            if self._avi_stamps and self._decoder.failures > failures:
                self._avi_stamps.pop()
            yield from pictures
        yield from self._decoder.decode(None)

    def _stamp(self, frame: av.VideoFrame) -> int | None:
        """AVI stamps packets in the order of decoding, so each frame that is shown takes the oldest stamp."""
        stamps, held = self._avi_stamps, self._demuxer.stream.cctx.reorder_depth + 1
        # More stamps than the codec holds frames: it has dropped some.
        while frame.dts is not None and len(stamps) > held and stamps[held] <= frame.dts:
            stamps.popleft()
        return stamps.popleft() if stamps else frame.best_effort_timestamp


class _Clock:
    """Seconds from the file's start. They always rise, though a joined file's stamps start again."""

    def __init__(self, demuxer: Demuxer) -> None:
        stream = demuxer.stream
        self._tick, self._period = float(stream.time_base), demuxer.period
        self._origin = None if stream.start_time is None else stream.start_time * self._tick
        self._last, self._stamp = -self._period, -math.inf

    def seconds(self, stamp: int | None, is_key: bool) -> float:
        following = self._last + self._period
        if stamp is None or stamp == self._stamp:  # raw streams have no stamps
            self._last = following
            return following
        restarts = stamp < self._stamp and (is_key or (self._stamp - stamp) * self._tick > 1)
        if restarts or self._origin is None:
            self._origin = stamp * self._tick - following
        self._stamp = stamp
        self._last = max(stamp * self._tick - self._origin, self._last + 0.001, 0)
        return self._last


class _Damage:
    """The stretches in which frames are missing or spoilt. A fault shows up to `delay` frames before them."""

    def __init__(self, period: float, delay: int) -> None:
        self._period, self._delay = period, delay
        self._stretches: list[tuple[float, float]] = []
        self._faults, self._since_fault, self._last = 0, math.inf, 0.0

    def add(self, seconds: float, faults: int, spoilt: bool) -> None:
        """Note a frame, and the number of faults so far."""
        if spoilt or faults > self._faults:
            if self._since_fault > self._delay:
                self._stretches.append((self._last, seconds))
            self._since_fault = 0
        is_late = seconds - self._last > 1.5 * self._period
        if spoilt or (is_late and self._since_fault <= self._delay):
            self._stretches[-1] = self._stretches[-1][0], seconds
        self._faults, self._since_fault, self._last = faults, self._since_fault + 1, seconds

    def describe(self, faults: int, truncated: bool, frames: int) -> str:
        places = [f"from {start:.1f} s to {end:.1f} s" for start, end in self._stretches]
        if truncated and self._since_fault <= self._delay:
            places.pop()  # the cut itself
        elif faults > self._faults and not truncated:
            places.append(f"after {self._last:.1f} s")
        if len(places) > 3:
            places[3:] = [f"and in {len(places) - 3} more places"]
        causes = [f"is damaged: frames are missing or spoilt {', '.join(places)}"] if places else []
        if truncated:
            causes.append(f"is truncated: it ends after {frames} frames, at {self._last:.1f} s")
        return "; it ".join(causes)
