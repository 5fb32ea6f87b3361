"""Converting a foreign ONNX file of any task, with no description: enough to time it."""

import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from edgecount_export import mnn_format, verify
from edgecount_export.errors import ConversionError
from edgecount_export.foreign.reading import is_quantised, read_onnx
from edgecount_export.foreign.simplifying import (
    channel_axis,
    costs,
    open_graph,
    shape_of,
    show,
    simplified,
    with_shapes,
)
from edgecount_export.tasks import Check, largest_error
from edgecount_runtime.engines import ENGINES, Tensors
from edgecount_runtime.errors import EdgecountError, ModelError, describe
from edgecount_runtime.files import write_file
from edgecount_runtime.media.synthetic import generated_frame
from edgecount_runtime.model.card import Precision

DEFAULT_SIZE = 640, 480
MAX_VALUES = 2**28
"""In one input."""
CHECKS = {
    "fp32": Check("largest error", 1e-3, largest_error),
    "int8": Check("largest error", 0.05, largest_error),
}
"""These files are only timed, so they must compute the same, but may use the fastest convolutions."""


class Converted(NamedTuple):
    files: dict[str, Path]
    """By engine, for its `plain` session. Each holds all its weights."""
    failures: dict[str, str]
    """Why each other engine has no file."""
    inputs: Tensors
    """What the files were verified on. They take these shapes only."""
    precision: Precision
    parameters: int
    macs: int


def convert(path: Path, out: Path, size: tuple[int, int] | None = None) -> Converted:
    """Write a file for each engine on which all the outputs agree with the original's on ONNX Runtime.

    Args:
        path: Any ONNX file.
        out: The folder for `converted.onnx` and `converted.mnn`.
        size: The width and height of a picture whose sides the file leaves free. A free batch is 1.

    Raises:
        ModelError: The file cannot be read, or ONNX Runtime cannot run it.

    Example:
        >>> converted = convert(Path("yolo11n.onnx"), Path("out"))
        >>> outputs = ENGINES["mnn"].plain(converted.files["mnn"], 1)(converted.inputs)
    """
    original = read_onnx(path)
    try:
        inputs = {value.name: _example(value, size or DEFAULT_SIZE) for value in original.graph.input}
        wanted = _as_numbers(open_graph(original)(inputs))
        simple = simplified(with_shapes(original, {name: array.shape for name, array in inputs.items()}))
    except EdgecountError as error:
        raise ModelError(path, error) from error
    converted = Converted({}, {}, inputs, "int8" if is_quantised(original) else "fp32", *costs(simple))
    for name, engine in ENGINES.items():
        with tempfile.TemporaryDirectory() as scratch:
            draft = Path(scratch, f"converted.{engine.format}")
            try:
                engine.load()
                got = _as_numbers(_WRITE_AND_RUN[engine.format](simple, draft, inputs))
                verify.compare_outputs([got], [wanted], dict.fromkeys(wanted, CHECKS[converted.precision]))
            except EdgecountError as error:
                converted.failures[name] = describe(error)
                continue
            converted.files[name] = out / draft.name
            write_file(out / draft.name, draft.read_bytes())
    return converted


def _example(value: onnx.ValueInfoProto, size: tuple[int, int]) -> NDArray[Any]:
    """A generated frame for a picture, noise for other floats, and ones for whole numbers."""
    if not value.type.tensor_type.elem_type:
        raise ConversionError(f"its input {value.name} is not a tensor")
    kind = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
    declared, axis = shape_of(value), channel_axis(shape_of(value))
    free = {0: 1} | (dict(zip((2, 3) if axis == 1 else (1, 2), size[::-1], strict=True)) if axis else {})
    shape = [length if isinstance(length, int) else free.get(at, 0) for at, length in enumerate(declared)]
    if not 0 < np.prod(shape, dtype=float) <= MAX_VALUES:
        cause = "is too large" if all(shape) else "has a free length that is no side of a picture; fix it"
        raise ConversionError(f"its input {value.name}, of {show(declared)}, {cause}")
    if axis:
        height, width = shape[2:] if axis == 1 else shape[1:3]
        frame = np.moveaxis(generated_frame(0, width, height)[None, ..., : shape[axis]], 3, axis)
        return np.broadcast_to(frame / 255 if kind.kind == "f" else frame, shape).astype(kind, order="C")
    return np.asarray(np.random.default_rng(0).random(shape) if kind.kind == "f" else np.ones(shape), kind)


def _as_numbers(outputs: Tensors) -> Tensors:
    """Flat floats: MNN gives a single number a shape, and has other whole types than ONNX."""
    for name, values in outputs.items():
        if not isinstance(values, np.ndarray) or values.dtype == object:
            raise ConversionError(f"its output {name} is not a tensor of numbers")
    return {name: values.astype(np.float32).ravel() for name, values in outputs.items()}


def _on_onnxruntime(model: onnx.ModelProto, draft: Path, inputs: Tensors) -> Tensors:
    onnx.save(model, draft)
    return ENGINES["onnxruntime"].plain(draft, 1)(inputs)


def _on_mnn(model: onnx.ModelProto, draft: Path, inputs: Tensors) -> Tensors:
    mnn_format.convert(model, [], draft)
    return mnn_format.run_apart(draft, inputs)


_WRITE_AND_RUN = {"onnx": _on_onnxruntime, "mnn": _on_mnn}
