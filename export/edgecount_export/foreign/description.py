"""What a user says of a network: all that cannot be read from it."""

import os
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.analytics.zones import are_rising
from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.inference.rule import Side
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import DEFAULT_THRESHOLDS, LEVELS, Settings, Thresholds

Number = Annotated[float, msgspec.Meta(ge=0, le=1e6)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e6)]

_FROM_RGB = {"rgb": np.eye(3), "bgr": np.eye(3)[::-1], "grey": np.array([[0.299, 0.587, 0.114]])}
_LISTS = "mean", "std", "labels", "expected"


class DescriptionError(EdgecountError):
    """A description that is incomplete, or does not fit its network."""


class Description(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`edgecount.export` explains the fields. None that could change a count unnoticed has a default."""

    task: Literal["density", "level"]
    colour: Literal["rgb", "bgr", "grey"]
    pixel_range: Literal[1, 255]
    mean: tuple[Number, ...]
    std: tuple[Positive, ...]
    size: tuple[Side, Side] | Literal["any"] | None = None
    labels: tuple[str, ...] = ()
    output: str | None = None
    count_scale: Positive = 1
    thresholds: Thresholds = DEFAULT_THRESHOLDS
    name: Annotated[str, msgspec.Meta(pattern=r"\A[^./\0][^/\0]{0,99}\Z")] | None = None
    example: str | None = None
    expected: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if {len(self.mean), len(self.std)} - {1, self.channels}:
            raise ValueError(
                f"--mean and --std each take one number, or one for each of {self.colour}'s channels"
            )
        if self.pixel_range == 1 and max(*self.mean, *self.std) > 1:
            raise ValueError("a --mean or --std over 1 belongs to --pixel-range 255")
        if self.pixel_range == 255 and any(0 < value < 1 for value in (*self.mean, *self.std)):
            raise ValueError("a --mean or --std between 0 and 1 belongs to --pixel-range 1")
        if not are_rising(self.thresholds):
            raise ValueError("--thresholds must be two rising counts, such as 10,20")
        if self.task == "level":
            self._check_levels()
        elif self.labels:
            raise ValueError("--labels is for --task level")
        if len(self.expected) != (0 if self.example is None else len(self.labels) or 1):
            answer = "a probability for each of --labels" if self.labels else "a count"
            raise ValueError(f"--example, a picture, goes together with --expected, {answer}")

    def _check_levels(self) -> None:
        if len(set(self.labels)) < 2 or not set(self.labels) <= set(LEVELS):
            raise ValueError(
                "--labels must give the level of each of the network's classes, in the network's order, "
                "such as low,medium,high or high,low,medium"
            )
        if self.size == "any":
            raise ValueError("--size must be the one that this level classifier was trained at, not any")
        if self.count_scale != 1:
            raise ValueError("--count-scale is for --task density")

    @property
    def channels(self) -> int:
        return len(_FROM_RGB[self.colour])

    @property
    def from_rgb(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The matrix and offset that turn RGB in [0, 1] into the network's input."""
        mean, std = (np.broadcast_to(values, self.channels) for values in (self.mean, self.std))
        return _FROM_RGB[self.colour] * self.pixel_range / std[:, None], -mean / std

    @property
    def to_levels(self) -> NDArray[np.float32]:
        """The matrix that adds up the classes' probabilities by level."""
        return np.array([[label == level for level in LEVELS] for label in self.labels], np.float32)

    def network_input(self, frame: Frame) -> NDArray[np.float32]:
        """1 × channels × height × width, by the steps of a user's own code and not by `from_rgb`."""
        pixels = frame[..., ::-1] @ _FROM_RGB[self.colour].T * (self.pixel_range / 255)
        return np.ascontiguousarray(((pixels - self.mean) / self.std).transpose(2, 0, 1)[None], np.float32)

    def settings(self) -> Settings:
        """As the card keeps it."""
        shown = "colour", "pixel_range", "mean", "std", "labels" if self.labels else "count_scale", "output"
        given = {key: value for key in shown if (value := getattr(self, key)) is not None}
        listed: Settings = {key: ",".join(map(str, np.atleast_1d(value))) for key, value in given.items()}
        return listed | {"checked_on_example": "yes" if self.example else "no"}


def parse_description(given: dict[str, Any]) -> Description:
    """From the options of the command, which are text, or the arguments of the call. None is not given."""
    fields = {key: _plain(key, value) for key, value in given.items() if value is not None}
    required = (field.name for field in msgspec.structs.fields(Description) if field.required)
    if missing := [_option(name) for name in required if name not in fields]:
        raise DescriptionError(f"needs {', '.join(missing)}, which cannot be read from a network")
    try:
        return msgspec.convert(fields, Description, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        key = place.rstrip("`").partition("[")[0]
        raise DescriptionError(f"{_option(key)} cannot be {given[key]!r}" if key else cause) from None


def _plain(key: str, value: Any) -> Any:
    if isinstance(value, os.PathLike) or key == "output":
        return str(value)
    if key in _LISTS and isinstance(value, str):
        words = value.lower().strip("[]() ").replace(",", " ").split()
        return [f"0{word}" if word.startswith(".") else word for word in words]  # msgspec refuses .5
    if hasattr(value, "tolist"):  # an array or a tensor
        value = np.ravel(value.tolist()).tolist() if key in _LISTS else value.tolist()
    return [value] if key in _LISTS and isinstance(value, int | float) else value


def _option(key: str) -> str:
    return "--" + key.replace("_", "-")
