"""What every input rule has. A rule says how a frame goes through a network."""

from typing import Annotated, ClassVar, Self

import msgspec

from edgecount_runtime.engines import OUTPUT, Outputs, Session
from edgecount_runtime.errors import EdgecountError
from edgecount_runtime.media.images import Frame

MAX_SIDE = 8192

Side = Annotated[int, msgspec.Meta(ge=1, le=MAX_SIDE)]


class Rule(msgspec.Struct, frozen=True, tag_field="rule"):
    """A subclass's fields are stored in the card, under its tag."""

    width: Side
    height: Side

    channels: ClassVar[int] = 3
    any_size: ClassVar[bool] = True
    """The network takes other sizes than width × height."""
    outputs: ClassVar[tuple[str, ...]] = (OUTPUT,)
    """The names of the network's outputs, in the order in which it returns them."""
    finds_heads: ClassVar[bool] = False

    @property
    def needed_side(self) -> int | None:
        """The shorter side to which a picture may be shrunk as it is decoded, if to any."""
        return None

    def fit(self, frame: Frame) -> Frame:
        """What is done once to a whole frame, in training as in inference."""
        return frame

    def feed(self, run: Session, fitted: Frame) -> Outputs:
        """Run the network on a fitted frame as often as it takes, and join what it gives."""
        return run(fitted)

    def first_scale(self, height: int, width: int) -> float:
        """The scale at which the network first sees a fitted frame."""
        return 1

    def input_size(self, height: int, width: int) -> tuple[int, int]:
        """The height and width nearest to these that the network takes."""
        return self.height, self.width

    def adjusted(self, threshold: float | None = None, min_size: int | None = None) -> Self:
        """The same rule with a detector's options."""
        raise EdgecountError("is not a detector, so it has no threshold or least size")

    def describe(self) -> dict[str, str]:
        """Its own rows in `edgecount info`."""
        return {}
