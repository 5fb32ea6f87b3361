"""What night, weather and cheap streams do to a picture. Nobody comes, goes or moves."""

import cv2
import numpy as np
from numpy.random import Generator

from edgecount_runtime.media.images import Frame


def worsen(frame: Frame, rng: Generator, strength: float) -> Frame:
    for change, chance in (_infrared, 0.14), (_snow, 0.05), (_fewer_pixels, 0.2), (_low_light, 0.12):
        if rng.random() < chance * strength:
            frame = change(frame, rng)
    return frame


def _infrared(frame: Frame, rng: Generator) -> Frame:
    """Grey, mostly from the red channel, and lit unevenly."""
    red = rng.uniform(0.3, 1)
    grey = cv2.transform(frame, np.array([[(1 - red) / 3, (1 - red) * 2 / 3, red]]))
    light = cv2.resize(rng.uniform(0.5, 1.15, (2, 2)).astype(np.float32), grey.shape[::-1])
    return cv2.cvtColor(cv2.multiply(grey, light, dtype=cv2.CV_8U), cv2.COLOR_GRAY2BGR)


def _snow(frame: Frame, rng: Generator) -> Frame:
    """Bright soft dots, as flakes, rain and insects are in a camera's own light."""
    dots, largest = np.zeros_like(frame), rng.integers(2, 8)
    for centre in rng.integers(frame.shape[1::-1], size=(rng.integers(5, 90), 2)).tolist():
        cv2.circle(dots, centre, int(rng.integers(1, largest + 1)), [rng.uniform(90, 255)] * 3, cv2.FILLED)
    darkened = rng.uniform(0.25, 1)
    return cv2.addWeighted(frame, darkened, cv2.GaussianBlur(dots, (0, 0), rng.uniform(0.6, 2)), 1, 0)


def _fewer_pixels(frame: Frame, rng: Generator) -> Frame:
    """A small stream, enlarged as inference enlarges it."""
    scale = rng.uniform(0.35, 0.8)
    small = cv2.resize(frame, None, fx=scale, fy=scale)
    if rng.random() < 0.4:
        jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 90))])[1]
        small = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return cv2.resize(small, frame.shape[1::-1])


def _low_light(frame: Frame, rng: Generator) -> Frame:
    """Dim and grainy, with grain as coarse as an enlarged frame's. Often grey too."""
    if rng.random() < 0.5:
        frame = cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    height, width = (int(side / rng.uniform(1, 2)) for side in frame.shape[:2])
    noise = rng.standard_normal((height, width, 3 if rng.random() < 0.4 else 1), np.float32)
    grain = cv2.resize(noise * rng.uniform(3, 18), frame.shape[1::-1]).reshape(*frame.shape[:2], -1)
    return np.asarray((frame * np.float32(rng.uniform(0.35, 1)) + grain).clip(0, 255), np.uint8)
