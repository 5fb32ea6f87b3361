"""What the tables of a site file are made of."""

import ipaddress
import os
import re
from pathlib import Path
from typing import Annotated

import msgspec

from edgecount_runtime.errors import InputError

MAX_BYTES = 2**20
SECRET_FORM = 'must be {env = "NAME"} or {file = "PATH"}, and not the secret itself'

Seconds = Annotated[float, msgspec.Meta(ge=0, le=86_400)]


class Table(msgspec.Struct, forbid_unknown_fields=True):
    """A table's own checks raise `ValueError`, with a message that starts with the key."""


class Secret(Table, omit_defaults=True):
    """Where a password is kept. It never holds the password, so a site can be printed, saved and shared."""

    env: str | None = None
    file: Path | None = None

    def __post_init__(self) -> None:
        if (self.env is None) == (self.file is None):
            raise ValueError(SECRET_FORM)
        self.read()

    def read(self) -> str:
        if self.file:
            try:
                value, origin = read_settings(self.file).rstrip("\r\n"), "its file"
            except InputError as error:
                raise ValueError(f"its file {error}") from error
        else:
            value, origin = os.environ.get(self.env or "", ""), "its environment variable"
        if not value or not value.isprintable():
            raise ValueError(f"{origin} must hold one line of text, and is unset, empty or something else")
        return value


def read_settings(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(path, "is past the limit of 1 MB")
        return content.decode("utf-8-sig")
    except UnicodeError:
        raise InputError(path, "is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(path, error) from error


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def check_host(host: str) -> None:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]*", host):
        raise ValueError("host: must be only a name or an IP address, with no scheme or port")
