"""The card and checksum inside an exported file.

Both formats store a string of ours verbatim, so it is found in the file's bytes. No engine sees
a file before its checksum holds: a damaged one can crash MNN, or run and give wrong numbers.
"""

import json
import mmap
import zlib
from pathlib import Path
from typing import NamedTuple

import msgspec

from edgecount_runtime.engines import ENGINE_OF_FORMAT
from edgecount_runtime.errors import ModelError
from edgecount_runtime.model.card import Card, parse_card

MAX_BYTES = 2**31  # neither format can hold more

_MARKER = b'{"edgecount_crc32":"'
_BLANK = b"00000000"
_MAX_CARD_BYTES = 2**24  # room for the ids of three million training frames


class NoCardError(ModelError):
    """A file that `export` did not write, or one that is cut short."""


class ModelFile(NamedTuple):
    path: Path
    card: Card

    @property
    def engine(self) -> str:
        return ENGINE_OF_FORMAT[_format(self.path)].name

    def check_whole(self) -> None:
        with _mapped(self.path) as content:
            start = content.rfind(_MARKER) + len(_MARKER)
            if content[start : start + len(_BLANK)] != _checksum(content, start):
                raise ModelError(self.path, "is damaged or was changed after export (wrong checksum)")


def envelope(card: Card) -> str:
    """The ASCII JSON to store in a file, which `seal` then completes."""
    fields = {"edgecount_crc32": _BLANK.decode(), "card": msgspec.to_builtins(card)}
    return json.dumps(fields, separators=(",", ":"))


def seal(content: bytes) -> bytes:
    """Fill in the checksum of a file that holds an envelope."""
    start = content.rindex(_MARKER) + len(_MARKER)
    return content[:start] + _checksum(content, start) + content[start + len(_BLANK) :]


def is_model_file(path: Path) -> bool:
    return _format(path) in ENGINE_OF_FORMAT


def open_model_file(path: Path) -> ModelFile:
    """Read the card. The checksum waits for `check_whole`: of a folder's files, only one is loaded."""
    if not is_model_file(path):
        raise ModelError(path, "is not an .onnx or .mnn file; `edgecount export` makes them")
    with _mapped(path) as content:
        found = content.rfind(_MARKER)  # both formats store it near the end
        if found < 0:
            raise NoCardError(
                path, "has no edgecount card: it is cut short, or must first go through `edgecount export`"
            )
        text = content[found : found + _MAX_CARD_BYTES].decode("latin-1")
    try:
        fields, _ = json.JSONDecoder().raw_decode(text)
    except ValueError as error:
        raise ModelError(path, "is damaged: its card cannot be read") from error
    return ModelFile(path, parse_card(json.dumps(fields.get("card")), path))


def _format(path: Path) -> str:
    return path.suffix.lower().removeprefix(".")


def _mapped(path: Path) -> mmap.mmap:
    try:
        if not 0 < (size := path.stat().st_size) <= MAX_BYTES:
            raise ModelError(path, "is larger than any model file (2 GB)" if size else "is empty")
        with path.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise ModelError(path, error) from error


def _checksum(content: bytes | mmap.mmap, start: int) -> bytes:
    """CRC-32 of everything but the checksum's own digits."""
    with memoryview(content) as view:
        return b"%08x" % zlib.crc32(view[start + len(_BLANK) :], zlib.crc32(view[:start]))
