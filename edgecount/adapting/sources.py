"""Frames to pick from: spread over a user's images, recordings and live cameras, however long they are."""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount.adapting.folder import Folder, Points
from edgecount.data import find_data
from edgecount.data.samples import Sample
from edgecount.training.report import progress
from edgecount.training.state import fingerprint
from edgecount_runtime.errors import InputError, LoginError
from edgecount_runtime.files import write_file
from edgecount_runtime.media.address import Address
from edgecount_runtime.media.capture import DEFAULT_RATE, Capture
from edgecount_runtime.media.images import Frame, read_image
from edgecount_runtime.media.recording import open_recording, timed_pictures
from edgecount_runtime.media.sources import Input, expand, read_frames, spread

MOST_CANDIDATES = 240
MOST_VIDEOS = 60
SHORTEST_GAP = 0.1
"""Seconds between a recording's candidates."""
KEY_FRAME_GAP = 3
"""From this gap on, only key frames are decoded, which is many times faster."""
RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class Candidate(NamedTuple):
    jpeg: bytes
    thumbnail: NDArray[np.float32]
    origin: bytes = b""
    points: Points | None = None
    """The user's labels."""


class Sources:
    """Listing them is quick, and refuses a wrong name or faulty labels before any work is done."""

    def __init__(self, names: Sequence[str], capture: Capture, minutes: float, folder: Folder) -> None:
        self._capture, self._seconds, self._folder = capture, 60 * minutes, folder
        self.faults = 0
        """Files that could not be read in full. Each was reported."""
        if any(name and Path(name).resolve() == folder.root.resolve() for name in names):
            raise InputError(folder.root, "is a source too; --out needs a folder of its own")
        inputs = list(expand(dict.fromkeys(names), skip=folder.root))
        for error in filter(None, (one.error for one in inputs)):
            raise error
        self._cameras = [one.source for one in inputs if one.source.is_live]
        files = [one for one in inputs if not one.source.is_live]
        sizes = [(one.name, _size(one)) for one in files]

        folders = filter(Path.is_dir, map(Path, dict.fromkeys(names)))
        sets = list(filter(None, map(find_data, folders)))
        self._to_learn = self._usable([one for data in sets for one in data.train])
        self._to_keep_out = self._usable([one for data in sets for one in data.validation + data.test])
        labelled = {sample.path for sample in self._to_learn + self._to_keep_out}
        paths = [(Path(one.source.reveal()), one.is_video) for one in files]
        self._videos = [path for path, is_video in paths if is_video]
        self._images = [path for path, is_video in paths if not is_video and path not in labelled]

        labels = fingerprint(self._to_learn), fingerprint(self._to_keep_out)
        choices = sizes, labels, self._cameras, self._cameras and minutes, capture.rotate, capture.size
        self.checksum = hashlib.sha256(ascii(choices).encode()).hexdigest()

    @property
    def is_live(self) -> bool:
        return bool(self._cameras)

    def labelled(self, most_learnt: int, most_kept_out: int) -> tuple[list[Candidate], list[Candidate]]:
        """Those that the labels offer for training, and those that they keep out of it."""
        learnt, kept_out = spread(self._to_learn, most_learnt), spread(self._to_keep_out, most_kept_out)
        return [*filter(None, map(self._labelled, learnt))], [*filter(None, map(self._labelled, kept_out))]

    def unlabelled(self, title: str) -> list[Candidate]:
        """In time order. Each video and camera has an equal share, and so have all the images together."""
        videos = spread(self._videos, MOST_VIDEOS)
        share = max(2, MOST_CANDIDATES // max(1, len(videos) + len(self._cameras) + bool(self._images)))
        images, found = spread(self._images, share), list[Candidate]()
        shots = min(share, max(1, round(self._seconds * DEFAULT_RATE)))
        with progress(title, 0, len(images) + share * len(videos) + shots * len(self._cameras)) as advance:
            for path in images:
                found += filter(None, [self._image(path)])
                advance(1)
            for path in videos:
                found += self._video(path, share)
                advance(share)
            for number, camera in enumerate(self._cameras):
                paths = [
                    self._folder.scratch / f"{self.checksum[:8]}-{number}-{shot}.jpg" for shot in range(shots)
                ]
                self._record(camera, paths, advance)
                found += [_candidate(read_image(path).frame) for path in paths if path.exists()]
        return found

    def _usable(self, samples: list[Sample]) -> list[Sample]:
        ours = self._folder.frames.resolve()
        return [one for one in samples if one.has_points and ours not in one.path.resolve().parents]

    def _labelled(self, sample: Sample) -> Candidate | None:
        return self._image(sample.path, sample.points)

    def _image(self, path: Path, points: Points | None = None) -> Candidate | None:
        try:
            frame = read_image(path).frame
        except InputError as error:
            self._report(error)
            return None
        if points is not None:
            points = _turned(points, frame, self._capture.rotate)
        return _candidate(self._capture.upright(frame))._replace(
            origin=Sample(path, 0).frame_id, points=points
        )

    def _video(self, path: Path, most: int) -> list[Candidate]:
        """A file may not tell its length, so the gap doubles whenever there are too many frames."""
        found: list[Candidate] = []
        gap, due = SHORTEST_GAP, 0.0
        try:
            with open_recording(path) as demuxer:
                for picture, seconds in timed_pictures(demuxer, os.cpu_count() or 1):
                    if seconds < due:
                        continue
                    found.append(_candidate(self._capture.upright(picture.convert())))
                    if len(found) > most:
                        found, gap = found[::2], 2 * max(gap, seconds / len(found))
                    if gap >= KEY_FRAME_GAP:
                        demuxer.stream.cctx.skip_frame = "NONKEY"
                    due = seconds + gap
        except InputError as error:
            self._report(error)
        return found

    def _record(self, camera: Address, paths: list[Path], advance: Callable[[int], None]) -> None:
        """Save the frames that a stopped run has not. A camera that was reached may drop out and return."""
        gap, missing = self._seconds / len(paths), [path for path in paths if not path.exists()]
        advance(len(paths) - len(missing))
        start, saved = time.monotonic(), 0
        while missing[saved:]:
            try:
                for current in read_frames(camera, self._capture, threads=1):
                    if time.monotonic() >= start + saved * gap:
                        write_file(missing[saved], _encoded(current.frame))
                        advance(1)
                        if (saved := saved + 1) == len(missing):
                            return
            except InputError as error:
                if not saved or isinstance(error, LoginError):
                    raise
                if time.monotonic() > start + len(missing) * gap:
                    self._report(error)
                    return
                log.warning("%s; trying again", error)
                time.sleep(RETRY_SECONDS)

    def _report(self, error: InputError) -> None:
        log.error("%s", error)
        self.faults += 1


def _size(file: Input) -> int:
    try:
        return Path(file.source.reveal()).stat().st_size
    except OSError as error:
        raise InputError(file.source.reveal(), error) from error


def _candidate(frame: Frame) -> Candidate:
    small = cv2.resize(frame, (48, 36), interpolation=cv2.INTER_AREA)
    return Candidate(_encoded(frame), small.astype(np.float32).ravel())


def _encoded(frame: Frame) -> bytes:
    return cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 97])[1].tobytes()


def _turned(points: Points, frame: Frame, degrees: int) -> Points:
    height, width, _ = frame.shape
    for _ in range(degrees // 90):
        points, height, width = np.column_stack([height - points[:, 1], points[:, 0]]), width, height
    return points
