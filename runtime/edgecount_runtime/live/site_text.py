"""Writing one camera's layout into a site file's text, and leaving all else as its author had it.

tomlkit edits the keys within a table. Whole tables are added and removed here, since it takes the
comments above a table for the end of the one before.
"""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import tomlkit

from edgecount_runtime.analytics.lines import Line
from edgecount_runtime.analytics.zones import Zone
from edgecount_runtime.live.site import Layout

_HEADER = re.compile(r"""^[ \t]*\[\[?[ \t]*["'A-Za-z_].*\n""", re.MULTILINE)
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|(#[^\n]*)''', re.DOTALL
)


@dataclass(eq=False)
class _Table:
    above: str
    """The comments and empty lines that lead up to it."""
    header: str
    body: str

    def is_a(self, *path: str) -> bool:
        return tomllib.loads(self.header) == tomllib.loads(f"[[{'.'.join(path)}]]")

    def set(self, key: str, value: object) -> None:
        """None removes the key. Comments that go with its old value stay, on lines of their own."""
        document, comments = tomlkit.parse(self.body), _comments(self.body)
        if value is None:
            document.pop(key, None)
        else:
            document[key] = tomlkit.value(toml_value(value))
        self.body = document.as_string()
        kept = _comments(self.body)
        self.body += "".join(comment for comment in comments if comment not in kept)


def with_layout(text: str, camera: int, old: Layout, new: Layout) -> str:
    """`old` is what the text has for the camera with this number, which is a `[[camera]]` table."""
    tables = list(_split(text.replace("\r\n", "\n").removesuffix("\n") + "\n"))
    head = [table for table in tables if table.is_a("camera")][camera]
    if new.ignore != old.ignore:
        head.set("ignore", new.ignore or None)
    if new.zones != old.zones:
        _set_shapes(tables, head, "zone", old.zones, new.zones)
    if new.lines != old.lines:
        _set_shapes(tables, head, "line", old.lines, new.lines)
    edited = "".join(table.above + table.header + table.body for table in tables)
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited


def toml_value(value: object) -> str:
    """JSON is TOML too, but for one character that only TOML wants escaped."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _split(text: str) -> Iterator[_Table]:
    above, header, start = "", "", 0
    for found in _HEADER.finditer(text):
        with suppress(tomllib.TOMLDecodeError):  # it is within a string or an array, and no header
            tomllib.loads(body := text[start : found.start()])
            body, following = _without_next_comments(body)
            yield _Table(above, header, body)
            above, header, start = following, found[0], found.end()
    yield _Table(above, header, text[start:])


def _without_next_comments(body: str) -> tuple[str, str]:
    """The comments at a table's end are its own up to an empty line. The rest are the next table's."""
    lines = re.findall(r".*\n", body)
    keys_end = max((at + 1 for at, line in enumerate(lines) if line.strip()[:1] not in "#"), default=0)
    cut = next((at for at in range(keys_end, len(lines)) if not lines[at].strip()), keys_end)
    return "".join(lines[:cut]), "".join(lines[cut:])


def _set_shapes(
    tables: list[_Table], head: _Table, kind: str, old: Sequence[Zone | Line], new: Sequence[Zone | Line]
) -> None:
    head.set(kind, None)  # if they were written inline
    parts = [head]
    for table in tables[tables.index(head) + 1 :]:
        if table.is_a("camera"):
            break
        if "camera" in tomllib.loads(table.header):
            parts.append(table)
    own = [table for table in parts if table.is_a("camera", kind)]
    last = (own or parts)[-1]
    # There are no tables for inline shapes, nor for the default zone.
    unused = dict(zip(own, map(_settings, old), strict=False))
    added = list(map(_settings, new))
    for keys in ["name"], ["polygon", "points"], []:  # the same one; one renamed; any
        for settings in added.copy():
            for table, before in unused.items():
                if all(before.get(key) == settings.get(key) for key in keys):
                    _update(table, unused.pop(table), settings)
                    added.remove(settings)
                    break
    for settings in reversed(added):
        tables.insert(tables.index(last) + 1, table := _Table("\n", f"[[camera.{kind}]]\n", ""))
        _update(table, {}, settings)
    for table in unused:
        comments = _comments(table.above + table.header + table.body)
        table.above, table.header, table.body = "\n" * bool(comments), "", "".join(comments)


def _update(table: _Table, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    for key in {**before, **after}:
        if before.get(key) != after.get(key):
            table.set(key, after.get(key))


def _settings(shape: Zone | Line) -> dict[str, Any]:
    """Those that differ from their defaults."""
    values = ((field, getattr(shape, field.name)) for field in msgspec.structs.fields(shape))
    return {field.name: value for field, value in values if value != field.default}


def _comments(text: str) -> list[str]:
    return [f"{comment}\n" for comment in _STRING_OR_COMMENT.findall(text) if comment]
