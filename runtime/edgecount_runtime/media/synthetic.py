"""Generated frames, for checks and benchmarks that must run without a data set."""

import cv2
import numpy as np

from edgecount_runtime.media.images import Frame


def generated_frame(seed: int, width: int, height: int) -> Frame:
    """A textured floor with up to 60 upright figures, smaller towards the top. It has no true count."""
    rng = np.random.default_rng(seed)
    floor = np.full((height, width, 3), rng.uniform(70, 150), np.float32)
    # Each finer octave is fainter, as in photographs, so the frame compresses like one.
    for cell, strength in (256, 22), (64, 12), (16, 7), (4, 4):
        noise = rng.normal(0, strength, (height // cell + 2, width // cell + 2, 1)) + rng.normal(0, 2, 3)
        floor += cv2.resize(noise.astype(np.float32), (width, height), interpolation=cv2.INTER_CUBIC)
    frame = np.clip(floor, 0, 255).astype(np.uint8)
    for depth in np.sort(rng.uniform(0.05, 0.9, rng.integers(0, 61))):
        x, y, unit = rng.uniform(0, width), depth * height, (0.006 + 0.02 * depth) * min(width, height) + 1
        for below, half_width, half_height, colour in (
            (7.5, 1.2, 2.8, rng.integers(10, 90, 3).tolist()),  # legs
            (3.4, 1.8, 2.6, rng.integers(0, 256, 3).tolist()),  # coat
            (0.3, 0.8, 1.0, [120, 145, 190]),  # face
            (-0.2, 0.9, 0.8, [25, 22, 22]),  # hair
        ):
            box = (x, y + below * unit), (2 * half_width * unit, 2 * half_height * unit), 0.0
            cv2.ellipse(frame, box, colour, cv2.FILLED, cv2.LINE_AA)
    return frame
