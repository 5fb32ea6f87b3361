"""Which sources are live, and their addresses."""

import re
from pathlib import Path
from urllib.parse import quote, urlsplit

from edgecount_runtime.redaction import SCHEMES, URL_START, public_name
from edgecount_runtime.settings import Secret

__all__ = ["Address", "checked_url", "is_live", "public_name"]

_CAMERA = re.compile(r"/dev/(video\d+|v4l/.+)")


class Address:
    """A source as the user wrote it. Printed, it shows no password."""

    def __init__(self, text: str) -> None:
        self._text, self._name = text, public_name(text)
        self.is_url, self.is_live = is_url(text), is_live(text)

    def reveal(self, password: Secret | None = None) -> str:
        """The path or the whole URL, only for opening it. A URL that is not valid raises `ValueError`."""
        if not self.is_url:
            return self._text
        return checked_url(self._text, password.read() if password else None)

    def __repr__(self) -> str:
        return self._name


def is_url(source: str) -> bool:
    return bool(URL_START.match(source))


def is_live(source: str) -> bool:
    """A stream's URL, or a V4L2 camera, which may be unplugged just now."""
    if is_url(source) or _CAMERA.fullmatch(source):
        return True
    return source.startswith("/dev/") and Path(source).is_char_device()


def checked_url(url: str, password: str | None = None) -> str:
    """The URL as FFmpeg wants it, with `password` after its user. No error repeats a part of it."""
    scheme, _, rest = url.strip().partition("://")
    if scheme.lower() not in SCHEMES:
        raise ValueError(f"must start with one of {', '.join(f'{name}://' for name in SCHEMES)}")
    try:
        parts = urlsplit(f"//{rest}")
        # A bare / ? or # in a password would make a host of the user's name.
        valid = parts.hostname and parts.port != 0 and not parts.netloc.endswith(":")
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("has no valid host and port; in a password, write / ? # [ ] as %2F %3F %23 %5B %5D")
    if password is not None:
        if not parts.username or parts.password is not None:
            raise ValueError("needs a user and no password of its own, as in rtsp://viewer@host/path")
        rest = f"{parts.username}:{quote(password, safe='')}{rest.removeprefix(parts.username)}"
    return f"{scheme.lower()}://{rest}"
