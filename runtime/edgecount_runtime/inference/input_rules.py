"""How a fitted frame goes through a network, by the card's input rule. Training scores through this too."""

import numpy as np
from numpy.typing import NDArray

from edgecount_runtime.engines import Session
from edgecount_runtime.inference.pyramid import detect
from edgecount_runtime.inference.tiling import count_in_tiles
from edgecount_runtime.inference.zooming import count_with_zoom
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import InputRule, Pyramid, Tiles, Zoom


def feed(run: Session, frame: Frame, rule: InputRule) -> NDArray[np.float32]:
    match rule:
        case Zoom():
            return count_with_zoom(run, frame, rule)
        case Tiles():
            return count_in_tiles(run, frame, rule)
        case Pyramid():
            return detect(run, frame, rule)
    return run(frame)
