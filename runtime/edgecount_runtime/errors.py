"""Failures that a user can act on. Each reads as one line."""

import os

from edgecount_runtime.redaction import lacks_scheme, public_name


class EdgecountError(Exception):
    """Base of every expected failure."""


class FileError(EdgecountError):
    """A failure that one file, folder or argument caused. It shows no URL's password."""

    def __init__(self, source: str | os.PathLike[str], cause: object) -> None:
        name = os.fspath(source)
        if isinstance(cause, FileNotFoundError) and lacks_scheme(name):
            cause = "is not a file; a camera's URL starts with rtsp:// or http://"
        super().__init__(public_name(name), describe(cause))

    def __str__(self) -> str:
        return ": ".join(self.args)


class InputError(FileError, ValueError):
    """An image, video, array or data set that cannot be used."""


class LoginError(InputError):
    """A camera refused its user or password."""


class ModelError(FileError):
    """A model file or checkpoint that cannot be used."""


class OptionError(ModelError):
    """An option that the chosen model does not have. For a command, that is wrong usage."""


class EngineError(EdgecountError):
    """An inference engine that does not load on this machine."""


def describe(cause: object) -> str:
    """A library's complaint as one short line."""
    if isinstance(cause, OSError) and cause.strerror:
        return cause.strerror.lower()
    lines = str(cause).strip().splitlines()
    return lines[0] if lines else type(cause).__name__


def printable(text: str) -> str:
    """Escape what a terminal would act on, or cannot encode, in a user's file name."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
