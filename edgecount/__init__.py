"""Crowd analytics for small ARM boards."""

import importlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from edgecount_runtime.errors import EdgecountError, EngineError, InputError, ModelError

if TYPE_CHECKING:
    from torch import nn

    from edgecount_runtime.analytics.lines import Line
    from edgecount_runtime.analytics.zones import Zone
    from edgecount_runtime.live.flow import Flow
    from edgecount_runtime.predictor import Predictor

__all__ = [
    "EdgecountError",
    "EngineError",
    "Flow",
    "InputError",
    "Line",
    "ModelError",
    "Zone",
    "export",
    "load",
]

_LAZY = {"Flow": "live.flow", "Line": "analytics.lines", "Zone": "analytics.zones"}
_NOT_DESCRIBING = "network", "out", "calibrate", "formats"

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


def export(
    network: "nn.Module | str | os.PathLike[str]",
    out: str | os.PathLike[str],
    *,
    task: Literal["density", "level"],
    colour: Literal["rgb", "bgr", "grey"],
    pixel_range: Literal[1, 255],
    mean: float | Sequence[float],
    std: float | Sequence[float],
    size: tuple[int, int] | Literal["any"] | None = None,
    labels: Sequence[str] | None = None,
    output: str | int | None = None,
    count_scale: float = 1,
    thresholds: tuple[int, int] | None = None,
    example: str | os.PathLike[str] | None = None,
    expected: float | Sequence[float] | None = None,
    name: str | None = None,
    calibrate: str | os.PathLike[str] | None = None,
    formats: Sequence[str] = ("onnx", "mnn"),
) -> list[Path]:
    """Turn your own network into verified files that `load` and the commands can run.

    Args:
        network: A PyTorch module that takes N×C×H×W, or the path of an ONNX file.
        out: The folder for the files.
        task: `density` for a counter, which gives a density map or one count; `level` for a classifier.
        colour: The order of the channels that it takes.
        pixel_range: The value of white, before the mean is subtracted.
        mean: Subtracted from the pixels: one number, or one for each channel.
        std: The deviation that they are then divided by.
        size: The width and height to stretch each frame to, or `any` to keep its scale.
            By default, an ONNX file's own.
        labels: For a classifier, each class's level in the network's order: `low`, `medium` or `high`.
        output: Which output is the answer, if there are several: its name, key or position.
        count_scale: What one person adds to a counter's output.
        thresholds: The counts at which `medium` and `high` start. By default, 10 and 20.
        example: A picture on which to check all the above, against ...
        expected: ... the count, or the classes' probabilities, that your own code gives for it.
        name: Of the model and its files. By default, the file's or the class's.
        calibrate: A folder of the camera's frames with people, to add int8 files.
        formats: The files' suffixes.

    Returns:
        The files.

    Raises:
        ModelError: The description does not fit, or a file failed its check. Those that passed stay.

    Example:
        >>> edgecount.export(network, "mine", task="density", size="any", colour="rgb", pixel_range=1,
        ...                  mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))
        >>> edgecount.load("mine")("platform.jpg").count
    """
    description = {key: value for key, value in locals().items() if key not in _NOT_DESCRIBING}

    from edgecount_export.foreign.described import export_described

    given = Path(network) if isinstance(network, str | os.PathLike) else network
    return export_described(given, description, Path(out), formats, Path(calibrate) if calibrate else None)
