"""How each engine's files are written, by the suffix that the engine names."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import onnx

from edgecount_export import mnn_format, onnx_format
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card


class Writer(NamedTuple):
    """Each function's path is in a scratch folder."""

    write: Callable[[onnx.ModelProto, Card, Sequence[Frame] | None, Path], None]
    """A tuned graph with its card, in int8 if there are frames to calibrate with."""
    write_stock: Callable[[onnx.ModelProto, Card, Path], None]
    """A plain graph, as a user would export it."""
    try_apart: Callable[[Path, Frame], object] = lambda path, frame: None
    """Run a written file in a child process, if its engine can crash on a foreign graph."""


WRITERS = {
    "onnx": Writer(onnx_format.write, onnx_format.write_stock),
    "mnn": Writer(mnn_format.write, mnn_format.write_stock, mnn_format.try_apart),
}
