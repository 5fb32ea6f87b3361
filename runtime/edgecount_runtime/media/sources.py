"""The files and streams that a user's sources stand for."""

import os
import re
from collections.abc import Iterable, Iterator, Set
from pathlib import Path
from typing import NamedTuple, TypeVar

from edgecount_runtime.errors import InputError
from edgecount_runtime.media.address import is_live, public_name
from edgecount_runtime.media.images import IMAGE_SUFFIXES
from edgecount_runtime.media.video import VIDEO_SUFFIXES

T = TypeVar("T")

MIN_RATE, DEFAULT_RATE, MAX_RATE = 0.1, 2.0, 1000.0
"""Frames a second to take from a live source."""


class Input(NamedTuple):
    source: str
    """The path as the user gave it, or below the folder that the user gave; a URL without its password."""
    name: Path
    """The part of it that a drawing is named after."""
    error: InputError | None = None
    stream: str | None = None
    """The whole address of a live source."""

    @property
    def is_video(self) -> bool:
        return bool(self.stream) or self.name.suffix.lower() in VIDEO_SUFFIXES


def expand(sources: Iterable[str], skip: Path | None = None) -> Iterator[Input]:
    """Each file, and the images and videos at any depth in each folder, except those in `skip`."""
    for source in sources:
        if is_live(source):
            yield Input(public_name(source), Path("live"), stream=source)
            continue
        if not os.path.isdir(source):  # noqa: PTH112 - Path("") would be the current folder
            yield Input(source, Path(Path(source).name))
            continue
        found = False
        for entry in _walk(
            Path(source), IMAGE_SUFFIXES | VIDEO_SUFFIXES, {skip.resolve()} if skip else set()
        ):
            found = True
            if isinstance(entry, InputError):
                yield Input(entry.args[0], Path(), entry)
            else:
                name = entry.relative_to(source)
                yield Input(os.path.join(source, name), name)  # noqa: PTH118 - keeps the spelling
        if not found:
            yield Input(source, Path(), InputError(source, "holds no image or video"))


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
