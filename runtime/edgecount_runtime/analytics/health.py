"""Whether a camera's picture can be believed."""

from collections import deque
from typing import Literal

import cv2

from edgecount_runtime.media.images import Frame

Status = Literal["ok", "covered", "frozen", "lost", "off"]
"""`off` is before the first frame, and after a file's or the command's end."""

_MOTION = 16  # grey levels in a thumbnail: above what compression does to a still picture


class Health:
    def __init__(self, min_detail: float, frozen_after: float, still_after: float) -> None:
        self._min_detail, self._frozen_after, self._still_after = min_detail, frozen_after, still_after
        self._still: Frame | None = None
        self._seen: deque[int] = deque(maxlen=256)
        self._moved = self._renewed = 0.0
        self._covered = False

    def check(self, frame: Frame, seconds: float) -> Status:
        # Sampling first makes the averaging, which removes sensor noise, cheap at any size.
        grey = cv2.cvtColor(cv2.resize(frame, (256, 192)), cv2.COLOR_BGR2GRAY)
        thumbnail = cv2.resize(grey, (64, 48), interpolation=cv2.INTER_AREA)
        frozen = self._is_frozen(thumbnail, seconds)
        detailed = cv2.absdiff(thumbnail, cv2.blur(thumbnail, (3, 3))) >= self._min_detail
        # A clock printed on a dark picture gives less than this. The two shares stop flicker at dusk.
        self._covered = bool(detailed.mean() < (0.12 if self._covered else 0.1))
        return "covered" if self._covered else "frozen" if frozen else "ok"

    def _is_frozen(self, thumbnail: Frame, seconds: float) -> bool:
        """A sensor never repeats itself exactly. An encoder can hide that, but it cannot add motion."""
        if self._still is None or cv2.norm(thumbnail, self._still, cv2.NORM_INF) > _MOTION:
            self._still, self._moved = thumbnail, seconds
            self._seen.clear()
        # Compressed, one picture can become a cycle of several.
        if (digest := hash(thumbnail.tobytes())) not in self._seen:
            self._seen.append(digest)
            self._renewed = seconds
        return 0 < self._frozen_after <= seconds - self._renewed or (
            0 < self._still_after <= seconds - self._moved
        )
