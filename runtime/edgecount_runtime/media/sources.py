"""The files and streams that a user's sources stand for."""

import os
import re
from collections.abc import Iterable, Iterator, Set
from pathlib import Path
from typing import NamedTuple, TypeVar

from edgecount_runtime.errors import InputError
from edgecount_runtime.media.address import Address
from edgecount_runtime.media.capture import Capture
from edgecount_runtime.media.images import IMAGE_SUFFIXES, is_image
from edgecount_runtime.media.video import VIDEO_SUFFIXES, VideoFrame, holds_video, is_mjpeg, read_video

T = TypeVar("T")


class Input(NamedTuple):
    source: Address
    """The path as the user gave it, or below the folder that the user gave; or a live source."""
    name: Path
    """The part of it that a drawing is named after."""
    is_video: bool = False
    error: InputError | None = None


def read_frames(source: Address, capture: Capture, threads: int) -> Iterator[VideoFrame]:
    """The frames of a video file, a camera or a stream. A failure raises `InputError` after them."""
    if source.is_live:
        from edgecount_runtime.media.stream import read_stream  # slow to import

        frames = read_stream(source, capture)
    else:
        frames = read_video(source.reveal(), threads, capture.rate)
    for current in frames:
        yield current._replace(frame=capture.upright(current.frame))


def expand(sources: Iterable[str], skip: Path | None = None) -> Iterator[Input]:
    """Each file, and the images and videos at any depth in each folder, except those in `skip`."""
    for source in sources:
        if (address := Address(source)).is_live:
            yield Input(address, Path("live"), is_video=True)
        elif os.path.isdir(source):  # noqa: PTH112 - Path("") would be the current folder
            yield from _folder_inputs(source, skip)
        else:
            yield _file_input(source, Path(Path(source).name))


def _folder_inputs(folder: str, skip: Path | None) -> Iterator[Input]:
    found = False
    for entry in _walk(
        Path(folder), IMAGE_SUFFIXES | VIDEO_SUFFIXES | {""}, {skip.resolve()} if skip else set()
    ):
        if isinstance(entry, InputError):
            item = Input(Address(entry.args[0]), Path(), error=entry)
        else:
            name = entry.relative_to(folder)
            item = _file_input(os.path.join(folder, name), name)  # noqa: PTH118 - keeps the spelling
            if not name.suffix and (item.error or not os.path.isfile(entry)):  # noqa: PTH113 - never raises
                continue
        found = True
        yield item
    if not found:
        yield Input(Address(folder), Path(), error=InputError(folder, "holds no image or video"))


def _file_input(path: str, name: Path) -> Input:
    """A file whose suffix says nothing is known by its content."""
    address, suffix = Address(path), name.suffix.lower()
    if suffix in IMAGE_SUFFIXES or suffix in VIDEO_SUFFIXES:
        return Input(address, name, is_video=suffix in VIDEO_SUFFIXES)
    if not os.path.isfile(path) or (is_image(path) and not is_mjpeg(path)):  # noqa: PTH113 - never raises
        return Input(address, name)
    if holds_video(path):
        return Input(address, name, is_video=True)
    return Input(address, name, error=InputError(path, "is not an image or a video, or is damaged"))


def list_files(folder: Path, suffixes: Set[str]) -> Iterator[Path]:
    """The files of these kinds at any depth, in natural order. An unreadable folder is an error."""
    for entry in _walk(folder, suffixes, set()):
        if isinstance(entry, InputError):
            raise entry
        yield entry


def spread(items: list[T], most: int) -> list[T]:
    """At most so many items, evenly from first to last."""
    count = min(len(items), most)
    return [items[number * len(items) // count] for number in range(count)]


def _walk(folder: Path, suffixes: Set[str], visited: set[Path]) -> Iterator[Path | InputError]:
    visited.add(folder.resolve())  # links can form a loop
    try:
        with os.scandir(folder) as entries:
            # Hidden entries include the `._photo.jpg` sidecars that macOS leaves, which are not images.
            listing = [(entry.name, entry.is_dir()) for entry in entries if not entry.name.startswith(".")]
    except OSError as error:
        yield InputError(folder, error)
        return
    for name, is_folder in sorted(listing, key=lambda item: _natural(item[0])):
        path = folder / name
        if not is_folder:
            if path.suffix.lower() in suffixes:
                yield path
        elif path.resolve() not in visited:
            yield from _walk(path, suffixes, visited)


def _natural(name: str) -> tuple[str, str]:
    """Sorts frame_2 before frame_10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(32), name.casefold()), name
