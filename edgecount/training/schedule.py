"""The options of a training run that any model may have."""

from typing import Annotated

import msgspec

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Schedule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    epochs: Annotated[int, msgspec.Meta(ge=1)]
    batch_size: Annotated[int, msgspec.Meta(ge=2)]
    """Over all processes."""
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)]
    seed: Annotated[int, msgspec.Meta(ge=0)]
    augment: Share
    frozen_share: Share
    """These last epochs use batch norm as inference does: a batch's own statistics shift its counts."""
    keep_last: bool = False
    """Keep the last epoch's weights, and not those with the lowest validation loss."""
    epoch_size: Annotated[int, msgspec.Meta(ge=0, le=10**7)] = 0
    """The crops in an epoch, or 0 for as many as its frames call for."""
