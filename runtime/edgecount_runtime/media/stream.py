"""The newest frames of a camera or a stream.

One thread receives packets and notes when each came, and the caller's thread decodes them. A frame's age
is thus known without the camera's own clock, which is often wrong.
"""

import itertools
import math
import ssl
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack

import av
import cv2

from edgecount_runtime.errors import InputError, LoginError
from edgecount_runtime.media.address import Address
from edgecount_runtime.media.cameras import http, rtsp, v4l2
from edgecount_runtime.media.cameras.packets import SILENT, Packet, RefusedError
from edgecount_runtime.media.capture import DEFAULT_RATE, Capture
from edgecount_runtime.media.decoding import cause_of
from edgecount_runtime.media.images import Frame
from edgecount_runtime.media.video import VideoFrame

_MAX_BACKLOG_SECONDS = 0.5
"""When packets have waited longer, decoding skips to the next key frame."""
_KEY_FRAME_SECONDS = 60
"""The longest wait for a key frame. Cameras that save bandwidth send one every 10 to 20 seconds."""
_MAX_BAD_PICTURES = 5
_KEY_FRAME_PATIENCE = 2.1
"""Seconds for which a slow reader's frame may be put off, so that it is a key frame."""


def read_stream(source: Address, capture: Capture) -> Iterator[VideoFrame]:
    """Yield at most `capture.rate` frames a second, each of which came after it was asked for.

    Raises:
        InputError: The source is lost. It is a `LoginError` if the camera refused the password.
    """
    receiver = _Receiver(source, capture)
    receiver.start()
    try:
        frame = receiver.next_frame(time.monotonic())
        start = due = time.monotonic()
        for number in itertools.count():
            now, rate = time.monotonic(), capture.rate or DEFAULT_RATE  # the page can change the rate
            yield VideoFrame(frame, number, now - start, rate, now - receiver.last_key)
            due = max(due + 1 / rate, now)
            frame = receiver.next_frame(max(due, time.monotonic()))
    finally:
        receiver.stop()


class _Receiver(threading.Thread):
    def __init__(self, source: Address, capture: Capture) -> None:
        super().__init__(daemon=True)
        self._source, self._capture = source, capture
        self._waiting: deque[tuple[float, Packet]] = deque()
        self._failure: InputError | None = None
        self._changed = threading.Condition()
        self._asked, self._stopping = threading.Event(), threading.Event()
        self.last_key, self._key_interval = -math.inf, math.inf
        self._put_off: list[Packet] = []

    def next_frame(self, due: float) -> Frame:
        """The first picture that comes after `due`. Only the packets that it needs are decoded."""
        deadline, asked, bad_pictures = due + _KEY_FRAME_SECONDS + self._capture.timeout, False, 0
        while (now := time.monotonic()) < deadline:
            if now >= due and not asked:
                asked = True
                self._asked.set()
            if not (taken := self._take(patience=(deadline if asked else due) - now)):
                continue
            came, packet = taken
            if packet.is_key:
                self.last_key, self._key_interval = came, came - self.last_key
                self._put_off.clear()
            if packet.is_skippable and not (packet.is_key and came >= due) and self._key_will_do(came, due):
                self._put_off.append(packet)
                continue
            while self._put_off:  # the key frame did not come
                self._put_off.pop(0).decode()
            pictures = packet.decode()
            if pictures and came >= due and not packet.is_backlog:
                try:
                    return pictures[-1]()
                except (ValueError, av.FFmpegError, cv2.error) as error:
                    asked, bad_pictures = False, bad_pictures + 1
                    if bad_pictures == _MAX_BAD_PICTURES:
                        raise self._input_error(error) from None
        raise InputError(str(self._source), "sends no key frame, or this machine is too slow to decode it")

    def _key_will_do(self, now: float, due: float) -> bool:
        """Whether the next key frame, by the camera's habit, comes before `due` or soon after."""
        rate, interval = self._capture.rate or DEFAULT_RATE, self._key_interval
        # People are followed from a frame a second, and for that the frames must come evenly.
        if rate < 1 and interval <= min(1.05 / rate, _KEY_FRAME_PATIENCE):
            due += 1.1 * interval
        return max(now, self.last_key + interval) < due

    def stop(self) -> None:
        self._stopping.set()
        self._asked.set()

    def run(self) -> None:
        with ExitStack() as stack:
            try:
                for packet in stack.enter_context(self._connect()):
                    if self._stopping.is_set():
                        return
                    self._put(packet)
                raise ValueError(SILENT)
            except Exception as error:  # whatever it is, the caller must hear of it
                with self._changed:
                    self._failure = self._input_error(error)
                    self._changed.notify()
            self._stopping.wait()  # until then, the caller may be using the connection's decoder

    def _connect(self) -> AbstractContextManager[Iterator[Packet]]:
        address = self._source.reveal(self._capture.password)
        if not self._source.is_url:
            return v4l2.connect(address, self._capture)
        if address.startswith("rtsp"):
            return rtsp.connect(address, self._capture)
        return http.connect(address, self._capture, self._wait_until_asked)

    def _wait_until_asked(self) -> bool:
        self._asked.wait()
        self._asked.clear()
        return not self._stopping.is_set()

    def _put(self, packet: Packet) -> None:
        now, longest = time.monotonic(), _MAX_BACKLOG_SECONDS if packet.is_key else _KEY_FRAME_SECONDS
        with self._changed:
            if self._waiting and now - self._waiting[0][0] > longest:
                self._waiting.clear()
            self._waiting.append((now, packet))
            self._changed.notify()

    def _take(self, patience: float) -> tuple[float, Packet] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._failure, patience)
            if self._failure and not self._waiting:
                raise self._failure
            return self._waiting.popleft() if self._waiting else None

    def _input_error(self, error: Exception) -> InputError:
        name = str(self._source)
        match error:
            case RefusedError():
                return LoginError(
                    name, "password refused; check the user and password, and that the account is not locked"
                )
            case ssl.SSLCertVerificationError():
                advice = "to trust the camera's own, name it in ca_file"
                return InputError(name, f"its certificate is refused: {error.verify_message}; {advice}")
            case TimeoutError() | av.ExitError():
                return InputError(name, f"sends nothing for {self._capture.timeout:g} s")
            case av.FFmpegError():
                return InputError(name, cause_of(error))
        return InputError(name, error)
