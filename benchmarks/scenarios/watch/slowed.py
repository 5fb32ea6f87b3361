"""The `edgecount` command with a slow model, which also logs the time that is drawn on each frame."""

import sys
import time

import cv2
import numpy as np

from edgecount.__main__ import run
from edgecount_runtime.media.images import Frame
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import Result

MODEL_SECONDS = 0.2
LOG_PREFIX = "drawn at "

_BITS = 48
_STRIP = 16
_predict = Predictor.__call__


def with_time(frame: Frame) -> Frame:
    """A copy with the present time, in milliseconds, as a bar code along its top."""
    bits = (int(1000 * time.time()) >> np.arange(_BITS) & 1).astype(np.uint8)
    marked = frame.copy()
    marked[:_STRIP] = 255 * bits[np.arange(frame.shape[1]) * _BITS // frame.shape[1], None]
    return marked


def time_of(frame: Frame) -> float:
    bars = cv2.resize(frame[:_STRIP, :, 1], (_BITS, 1), interpolation=cv2.INTER_AREA)[0]
    return int((bars > 127) @ (1 << np.arange(_BITS))) / 1000


def _predict_slowly(self: Predictor, image: object) -> Result:
    assert isinstance(image, np.ndarray)
    done = time.monotonic() + MODEL_SECONDS
    result = _predict(self, image)
    sys.stderr.write(f"{LOG_PREFIX}{time_of(image)}\n")
    time.sleep(max(0, done - time.monotonic()))
    return result


if __name__ == "__main__":
    Predictor.__call__ = _predict_slowly  # type: ignore[method-assign]
    run()
