"""Naming a source without its password."""

import os
import re
from collections.abc import Iterable

SCHEMES = ("rtsp", "rtsps", "http", "https")

# `pathlib` turns the two slashes of a URL into one.
URL_START = re.compile(rf"\s*([a-z][a-z0-9+.-]*://|({'|'.join(SCHEMES)}):/)", re.IGNORECASE)
_LOGIN_OR_QUERY = re.compile(
    r"/*[^/:]*:.*@|.*[?&;_/](pass\w*|pwd|token|auth)=|.*\?.*=", re.IGNORECASE | re.DOTALL
)


def lacks_scheme(source: str) -> bool:
    """It reads like `user:password@host/path`, and is no file's name."""
    return bool(not URL_START.match(source) and _LOGIN_OR_QUERY.match(source) and not os.path.lexists(source))


def public_name(source: str) -> str:
    """A source without a URL's user, password and parameters, where many cameras take a password."""
    if not (scheme := URL_START.match(source)) and not lacks_scheme(source):
        return source
    start = scheme[0] if scheme else ""
    login, _, place = source[len(start) :].rpartition("@")
    if "=" in login:
        place = ""  # the @ may be inside a parameter
    return start + re.split(r"[?#;&=]", place)[0]


def without_passwords(message: str, arguments: Iterable[str]) -> str:
    """A message in which each of these command-line arguments appears only by its public name."""
    for argument in arguments:
        source = re.sub(r"^--[\w-]+=", "", argument)
        if (name := public_name(source)) != source:
            for spelling in source, repr(source)[1:-1], os.path.normpath(source):
                message = message.replace(spelling, name)
    return message
