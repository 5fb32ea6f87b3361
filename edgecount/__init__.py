"""Crowd analytics for small ARM boards."""

import importlib
import os
from typing import TYPE_CHECKING

from edgecount_runtime.errors import EdgecountError, EngineError, InputError, ModelError

if TYPE_CHECKING:
    from edgecount_runtime.analytics.lines import Line
    from edgecount_runtime.analytics.zones import Zone
    from edgecount_runtime.live.flow import Flow
    from edgecount_runtime.predictor import Predictor

__all__ = ["EdgecountError", "EngineError", "Flow", "InputError", "Line", "ModelError", "Zone", "load"]

_LAZY = {"Flow": "live.flow", "Line": "analytics.lines", "Zone": "analytics.zones"}

if not TYPE_CHECKING:

    def __getattr__(name):
        """Import these only when they are used, so that a command starts quickly."""
        if name not in _LAZY:
            raise AttributeError(f"module 'edgecount' has no attribute {name!r}")
        return getattr(importlib.import_module(f"edgecount_runtime.{_LAZY[name]}"), name)


def load(
    model: str | os.PathLike[str] | None = None,
    *,
    engine: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    threshold: float | None = None,
    min_size: int | None = None,
) -> "Predictor":
    """Load a model for prediction.

    Args:
        model: A shipped model's name, or the path of an exported file or folder. By default, `litecount`.
        engine: `onnxruntime` or `mnn`. `auto` picks the fastest for this CPU.
        precision: `fp32` or `int8`. `auto` picks the fastest for this CPU.
        threads: How many threads work on one picture. By default, one for each big core, up to 4.
        threshold: For a detector, the least raw score of a box.
        min_size: For a detector, the side in pixels of its smallest window.

    Returns:
        A `Predictor`. Call it with an image's path, a PIL image or a uint8 BGR array.

    Raises:
        ModelError: The model is unknown or damaged, or has no such file or option.
        EngineError: No engine that could run it loads on this machine.

    Example:
        >>> model = edgecount.load("litecount", threads=1)
        >>> result = model("platform.jpg")
        >>> print(round(result.count), result.level)
    """
    from edgecount.registry import DEFAULT_MODEL, locate
    from edgecount_runtime.loading import load_predictor

    path = locate(DEFAULT_MODEL if model is None else model)
    return load_predictor(path, engine=engine, precision=precision, threads=threads).adjusted(
        threshold, min_size
    )
