"""Changing a running camera's layout, and keeping the change in the site file."""

import codecs
import errno
import hashlib
import logging
import os
import stat
import threading
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from tomlkit.exceptions import TOMLKitError

from edgecount_runtime.errors import EdgecountError, FileError, InputError, describe
from edgecount_runtime.files import replacing
from edgecount_runtime.live.site import Camera, Layout, Site, checked, parse_tables, unmet_needs
from edgecount_runtime.live.site_text import toml_value, with_layout
from edgecount_runtime.model.card import Card
from edgecount_runtime.settings import read_settings

_KEYS = {field.encode_name for field in msgspec.structs.fields(Layout)}

log = logging.getLogger(__name__)


class EditedMeanwhileError(EdgecountError):
    def __init__(self) -> None:
        super().__init__("this camera was changed meanwhile, in the site file or on another page")


class _Filed(NamedTuple):
    """A camera as the site file has it."""

    text: str
    number: int
    layout: Layout


class SiteEditor:
    """Only zones, lines and ignored areas pass through it, so it can name no source, file or address."""

    def __init__(
        self,
        path: Path | None,
        cameras: Sequence[Camera],
        card: Card,
        redraw: Callable[[Camera, Layout], None],
    ) -> None:
        self._path, self._card, self._redraw = path, card, redraw
        self._lock = threading.Lock()
        self._last_filed = {camera.name: camera.layout for camera in cameras}
        self.text_name = "layout.toml" if path else "site.toml"
        self.unsaved: dict[str, str] = {}
        """For each camera whose layout is in use but not in a file, the reason."""

    def layout(self, camera: Camera) -> tuple[Layout, str]:
        """The layout to edit, and its revision. It is the running one, unless the file was edited since."""
        with self._lock:
            layout = self._newest(camera)
        return layout, _revision(layout)

    def save(self, camera: Camera, layout: Layout, revision: str) -> None:
        """Put the layout to use, even if it cannot be written.

        Raises:
            EditedMeanwhileError: `revision` is not the newest. Nothing is changed.
            ValueError: The camera or the model cannot have this layout.
        """
        with self._lock:
            for problem in unmet_needs(layout, self._card):
                raise ValueError(problem)
            camera.rate_for(layout)
            if revision != _revision(self._newest(camera)):
                raise EditedMeanwhileError
            try:
                layout = self._write(camera, layout, revision)
                self.unsaved.pop(camera.name, None)
                log.info("%s: its zones and lines are saved", camera.name)
            except FileError as error:
                reason = f"{self._path.name}: {error.args[1]}" if self._path else "there is no site file"
                self.unsaved[camera.name] = reason
                log.warning("%s: its zones and lines are in use, but not saved: %s", camera.name, reason)
            self._redraw(camera, layout)

    def text(self, camera: Camera) -> str:
        """The running layout in TOML. It has nothing else of a site file, where anything may be a secret."""
        settings: dict[str, Any] = {"name": camera.name}
        if self._path:
            advice = "Put these in place of this camera's ignore, zones and lines in the site file."
        else:
            advice = "For `edgecount watch --config site.toml`. Add any login and parameters to the source."
            source = str(camera.source) if camera.source.is_live else str(Path(str(camera.source)).absolute())
            settings |= {"source": source, "rate": camera.own_rate, "rotate": camera.rotate}
            settings |= {"size": camera.size, "fps": camera.fps}
            settings |= {"ca_file": camera.ca_file and str(camera.ca_file.absolute())}
        keys = "".join(f"{key} = {toml_value(value)}\n" for key, value in settings.items() if value)
        return with_layout(f"# {advice}\n[[camera]]\n{keys}", 0, Layout(), camera.layout)

    def _newest(self, camera: Camera) -> Layout:
        with suppress(FileError):  # saving will say why
            if (filed := self._read(camera).layout) != self._last_filed[camera.name]:
                return filed
        return camera.layout

    def _read(self, camera: Camera, text: str | None = None) -> _Filed:
        if not self._path:
            raise InputError("watch", "has no site file")
        text = read_settings(self._path) if text is None else text
        tables = parse_tables(text, self._path).get("camera")
        for number, table in enumerate(tables if isinstance(tables, list) else ()):
            if isinstance(table, dict) and table.get("name") == camera.name:
                own = {key: value for key, value in table.items() if key in _KEYS}
                return _Filed(text, number, checked(own, Layout, self._path))
        raise InputError(self._path, "no longer has this camera")

    def _write(self, camera: Camera, layout: Layout, revision: str) -> Layout:
        """Gives the layout as the file then has it, in whose order the shapes that were there stay."""
        before = self._read(camera)
        assert self._path
        if before.layout != self._last_filed[camera.name] and _revision(before.layout) != revision:
            raise EditedMeanwhileError
        self._last_filed[camera.name] = before.layout
        try:
            after = self._read(camera, with_layout(before.text, before.number, before.layout, layout))
            if _rest(after) != _rest(before) or _unordered(after.layout) != _unordered(layout):
                raise ValueError
        except (ValueError, IndexError, TOMLKitError):
            raise InputError(self._path, "is written in a way that the page cannot edit") from None
        checked(tomllib.loads(after.text), Site, self._path)  # or `watch` would not start again
        try:
            _replace(Path(os.path.realpath(self._path)), before.text, after.text)
        except OSError as error:
            raise InputError(self._path, describe(error)) from error
        self._last_filed[camera.name] = after.layout
        return after.layout


def _replace(path: Path, before: str, after: str) -> None:
    """The new file has the old one's mode and, as far as we may give them, its group and owner."""
    status = path.stat()
    if not (status.st_mode & 0o222 and os.access(path, os.W_OK)):  # a rename would not ask
        raise OSError(errno.EACCES, "is read-only")
    encoding = "utf-8-sig" if path.read_bytes().startswith(codecs.BOM_UTF8) else "utf-8"
    with replacing(path) as draft:
        draft.touch(0o600)
        draft.write_bytes(after.encode(encoding))
        with suppress(OSError):
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)
        draft.chmod(stat.S_IMODE(status.st_mode))
        read_settings(draft)  # it may have grown past the limit
        if read_settings(path) != before:
            raise EditedMeanwhileError


def _revision(layout: Layout) -> str:
    return hashlib.sha256(msgspec.json.encode(layout)).hexdigest()[:16]


def _unordered(layout: Layout) -> object:
    return [{one.name: one for one in shapes} for shapes in (layout.zones, layout.lines)], layout.ignore


def _rest(filed: _Filed) -> dict[str, Any]:
    """All of the site but this camera's layout."""
    tables = tomllib.loads(filed.text)
    for key in _KEYS:
        tables["camera"][filed.number].pop(key, None)
    return tables
