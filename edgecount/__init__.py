"""Crowd analytics for small ARM boards."""

import os
from typing import TYPE_CHECKING

from edgecount_runtime.errors import EdgecountError, EngineError, InputError, ModelError

if TYPE_CHECKING:
    from edgecount_runtime.predictor import Predictor

__all__ = ["EdgecountError", "EngineError", "InputError", "ModelError", "load"]


def load(
    model: str | os.PathLike[str] | None = None,
    *,
    engine: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    threshold: float | None = None,
    min_size: int | None = None,
) -> "Predictor":
    """Load the default model, a shipped one by name, or an exported file or folder.

    `engine` is `onnxruntime` or `mnn`, and `precision` is `fp32` or `int8`; `auto` picks the
    fastest for this CPU. A detector takes `threshold`, its least raw score, and `min_size`, the
    side in pixels of its smallest window. Call the result with an image's path or a uint8 BGR array.
    """
    from edgecount.registry import DEFAULT_MODEL, locate
    from edgecount_runtime.loading import load_predictor

    path = locate(DEFAULT_MODEL if model is None else model)
    return load_predictor(path, engine=engine, precision=precision, threads=threads).adjusted(
        threshold, min_size
    )
