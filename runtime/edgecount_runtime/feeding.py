"""How a fitted frame goes through a network, by the card's input rule. Training scores through this too."""

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.card import InputRule, Pyramid, Tiles, Zoom
from edgecount_runtime.engines import Session
from edgecount_runtime.images import Frame
from edgecount_runtime.pyramid import detect
from edgecount_runtime.tiling import count_in_tiles
from edgecount_runtime.zooming import count_with_zoom


def feed(run: Session, frame: Frame, rule: InputRule) -> NDArray[np.float32]:
    match rule:
        case Zoom():
            return count_with_zoom(run, frame, rule)
        case Tiles():
            return count_in_tiles(run, frame, rule)
        case Pyramid():
            return detect(run, frame, rule)
    return run(frame)
