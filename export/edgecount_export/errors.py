"""The ways in which one file of an export can fail."""

from edgecount_runtime.errors import EdgecountError


class ConversionError(EdgecountError):
    """A converter or quantiser failed."""


class ShapeMismatchError(EdgecountError):
    """The file's output has another shape than the original's."""


class ValueMismatchError(EdgecountError):
    """The file's output is too far from the original's."""


class NobodyCheckedError(EdgecountError):
    """No frame with people in it could be had, so an int8 file's check would prove nothing."""
