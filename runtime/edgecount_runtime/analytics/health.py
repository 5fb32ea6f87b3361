"""Whether a camera's picture can be counted."""

from collections import deque
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.media.images import Frame

Status = Literal["ok", "covered", "noise", "frozen", "stale", "lost", "off"]
"""`off` is before the first frame, and after a file's or the command's end."""

Grey = NDArray[Any]

_FINE, _THUMBNAIL, _COARSE = (256, 192), (64, 48), (16, 12)
_DETAILED_SHARE = 0.1
"""A clock printed on a blank picture gives less."""
_DARK = 36
"""The grey level that the brightest twentieth of a picture must reach. Below it, most people are missed."""
_RECOVERY = 1.15
"""By how much a covered picture must pass those limits, so that the status does not flicker at dusk."""
_MOTION = 16
"""Grey levels in a thumbnail: above what compression does to a still picture."""
_LONGEST_KEY_AGE = 65
"""Seconds. Some streams have no key frames at all."""


class Health:
    """Judges one camera's frames in turn. After an outage, start a new one."""

    def __init__(self, min_detail: float, frozen_after: float, still_after: float) -> None:
        self._min_detail, self._frozen_after, self._still_after = min_detail, frozen_after, still_after
        self._still: Grey | None = None
        self._last_thumbnail: Grey | None = None
        self._seen: deque[int] = deque(maxlen=256)
        self._moved = self._renewed = 0.0
        self._covered = False

    def check(self, frame: Frame, seconds: float, key_age: float = 0) -> Status:
        """`key_age` is the time since a live stream's last key frame."""
        # Sampling first makes the averaging, which removes sensor noise, cheap at any size.
        fine = cv2.cvtColor(cv2.resize(frame, _FINE), cv2.COLOR_BGR2GRAY)
        thumbnail = cv2.resize(fine.astype(np.float32), _THUMBNAIL, interpolation=cv2.INTER_AREA)
        frozen = self._is_frozen(fine, thumbnail, seconds, key_age)
        if self._min_detail:
            detail = _detail(thumbnail)
            before, self._last_thumbnail = self._last_thumbnail, thumbnail
            if self._is_covered(thumbnail, detail):
                return "covered"
            if _is_noise(fine, thumbnail, detail, before):
                return "noise"
        return "frozen" if frozen else "ok"

    def _is_covered(self, thumbnail: Grey, detail: Grey) -> bool:
        margin = _RECOVERY if self._covered else 1
        detailed, bright = (
            np.mean(abs(detail) >= self._min_detail - 0.5),
            np.mean(thumbnail >= _DARK * margin),
        )
        self._covered = bool(detailed < _DETAILED_SHARE * margin or bright < 0.05)
        return self._covered

    def _is_frozen(self, fine: Grey, thumbnail: Grey, seconds: float, key_age: float) -> bool:
        """A sensor never repeats itself exactly, however quiet the scene."""
        if self._still is None or cv2.norm(thumbnail, self._still, cv2.NORM_INF) > _MOTION:
            self._still, self._moved = thumbnail, seconds
            self._seen.clear()
        # Compressed, one picture can become a cycle of several.
        if (digest := hash(fine.tobytes())) not in self._seen:
            self._seen.append(digest)
            self._renewed = seconds
        # An encoder can repeat a quiet picture until its next key frame, which shows the noise again.
        unchanged = seconds - self._renewed
        repeats = 0 < self._frozen_after <= unchanged and min(key_age, _LONGEST_KEY_AGE) <= unchanged
        return repeats or 0 < self._still_after <= seconds - self._moved


def _is_noise(fine: Grey, thumbnail: Grey, detail: Grey, before: Grey | None) -> bool:
    """Averaging 4×4 pixels leaves a quarter of noise's detail, and more of a scene's than there was.

    A packed crowd is between the two, at about a half, but unlike noise it stays from frame to frame.
    """
    coarse = cv2.resize(thumbnail, _COARSE, interpolation=cv2.INTER_AREA)
    in_fine, in_thumbnail, in_coarse = map(_typical, (_detail(fine)[::3, ::3], detail, _detail(coarse)))
    if in_coarse >= 0.6 * in_thumbnail:
        return False
    if in_thumbnail < 0.38 * in_fine:
        return True
    if _typical(coarse - np.median(coarse)) > 1.5 * in_coarse + 2:  # noise is as bright everywhere
        return False
    if before is None:  # coarse noise or a packed crowd: the next frame will tell for sure
        return in_coarse < 0.37 * in_thumbnail and in_thumbnail < 4 * in_fine
    # At half the size, a crowd that shuffles along stays alike too.
    now, then = (_detail(cv2.resize(grey, None, fx=0.5, fy=0.5)) for grey in (thumbnail, before))
    return _typical(now - then) > 1.05 * _typical(now)  # √2 where nothing stays


def _detail(grey: Grey) -> Grey:
    """How far each pixel is from its surroundings."""
    exact = grey.astype(np.float32, copy=False)
    return np.asarray(exact - cv2.blur(exact, (3, 3)))


def _typical(detail: Grey) -> float:
    """The median, which printed text and black bars do not sway."""
    return float(np.median(abs(detail)))
