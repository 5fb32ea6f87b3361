"""The `fixed` input rule."""

from typing import ClassVar

import cv2

from edgecount_runtime.inference.rule import Rule
from edgecount_runtime.media.images import Frame


class FixedSize(Rule, frozen=True, tag="fixed"):
    """The whole frame is stretched to one size."""

    any_size: ClassVar[bool] = False

    @property
    def needed_side(self) -> int:
        # The longer side, so that EXIF rotation cannot change the answer.
        return max(self.width, self.height)

    def fit(self, frame: Frame) -> Frame:
        return cv2.resize(frame, (self.width, self.height), interpolation=cv2.INTER_LINEAR)
