"""The options of a training run that any model may have."""

import msgspec


class Schedule(msgspec.Struct, frozen=True):
    epochs: int
    batch_size: int
    """Over all processes."""
    learning_rate: float
    seed: int
    augment: float
    frozen_share: float
    """These last epochs use batch norm as inference does: a batch's own statistics shift its counts."""
    keep_last: bool = False
    """Keep the last epoch's weights, and not those with the lowest validation loss."""
