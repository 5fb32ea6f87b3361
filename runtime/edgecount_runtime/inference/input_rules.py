"""The input rules that a card can name."""

from edgecount_runtime.inference.fixed_size import FixedSize
from edgecount_runtime.inference.pyramid import Pyramid
from edgecount_runtime.inference.scales import Scales
from edgecount_runtime.inference.tiling import Tiles
from edgecount_runtime.inference.whole_frame import WholeFrame
from edgecount_runtime.inference.zooming import Zoom

InputRule = FixedSize | Tiles | Zoom | Scales | Pyramid | WholeFrame
