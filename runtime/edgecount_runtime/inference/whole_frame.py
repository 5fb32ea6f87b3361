"""The `whole` input rule."""

import math

from edgecount_runtime.inference.rule import Rule, Side
from edgecount_runtime.media.images import Frame, rescale, whole_steps

MIN_SIDE, MAX_PIXELS = 64, 3840 * 2160
"""A frame is scaled to lie within these."""


class WholeFrame(Rule, frozen=True, tag="whole"):
    """The frame keeps its scale and is fed in one piece, to a network whose outputs cannot be joined."""

    step: Side
    """Sides are stretched to its nearest multiple."""

    def input_size(self, height: int, width: int) -> tuple[int, int]:
        return whole_steps(height, self.step), whole_steps(width, self.step)

    def fit(self, frame: Frame) -> Frame:
        height, width, _ = frame.shape
        scale = min(max(1, MIN_SIDE / min(height, width)), math.sqrt(MAX_PIXELS / (height * width)))
        return rescale(frame, scale, self.step)
