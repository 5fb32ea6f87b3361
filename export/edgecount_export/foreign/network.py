"""A user's network on one picture at a time, from an ONNX file or a PyTorch module."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, numpy_helper

from edgecount_export import onnx_graph
from edgecount_export.foreign.description import Description, DescriptionError
from edgecount_export.foreign.reading import is_quantised, read_onnx
from edgecount_export.foreign.simplifying import (
    channel_axis,
    open_graph,
    shape_of,
    show,
    simplified,
    with_shapes,
)
from edgecount_runtime.engines import Tensors
from edgecount_runtime.errors import EdgecountError, ModelError
from edgecount_runtime.model.file import open_model_file


class Network(NamedTuple):
    model: onnx.ModelProto
    """It takes one picture, in floats."""
    run: Callable[[NDArray[np.float32]], Tensors]
    """The user's own file or module, on 1 × channels × height × width. Outputs have the graph's order."""
    size: tuple[int, int] | None
    """Its width and height, unless it takes any."""
    channels_last: bool = False

    def sized(self, size: tuple[int, int] | None) -> onnx.ModelProto:
        """The graph for this width and height, or for any."""
        (value,) = self.model.graph.input
        channels, sides = shape_of(value)[3 if self.channels_last else 1], (size or ("width", "height"))[::-1]
        shape = (1, *sides, channels) if self.channels_last else (1, channels, *sides)
        return with_shapes(self.model, {value.name: shape})


def read_original(path: Path) -> onnx.ModelProto:
    model = read_onnx(path)
    with suppress(ModelError):  # it has no card, as it should
        name = open_model_file(path).card.name
        raise EdgecountError(f"is already an export of {name}; give the file that it was made from")
    if is_quantised(model):
        raise EdgecountError("is already quantised; export its float form, with --calibrate for int8")
    return model


def from_graph(model: onnx.ModelProto, description: Description) -> Network:
    if len(model.graph.input) != 1:
        names = ", ".join(value.name for value in model.graph.input)
        raise EdgecountError(f"takes several inputs ({names}), and must take only a picture")
    (value,) = model.graph.input
    shape = shape_of(value)
    if not (axis := channel_axis(shape)):
        raise EdgecountError(
            f"takes {show(shape)}, and must take pictures: N×C×H×W or N×H×W×C, where C is 1 or 3"
        )
    if shape[axis] != description.channels:
        raise DescriptionError(f"takes {show(shape)}, which does not fit --colour {description.colour}")
    _take_floats(model, description)
    size = _fitting_size(shape[2:] if axis == 1 else shape[1:3], description)
    batch = shape[0] if isinstance(shape[0], int) else 1
    session = open_graph(model)

    def run(picture: NDArray[np.float32]) -> Tensors:
        outputs = session({value.name: np.moveaxis(picture, 1, axis).repeat(batch, axis=0)})
        return {name: out[:1] if np.shape(out)[:1] == (batch,) else out for name, out in outputs.items()}

    return Network(model if batch == 1 else _for_one_picture(model, batch), run, size, axis == 3)


def _fitting_size(sides: list[int | str], description: Description) -> tuple[int, int] | None:
    """From the height and width that a graph takes."""
    height, width = sides
    if description.size is None:
        if isinstance(width, str) or isinstance(height, str):
            free = ", or any, to keep each frame's scale" if description.task == "density" else ""
            raise DescriptionError(f"takes several sizes, so it needs --size: one such as 640x480{free}")
        return width, height
    wanted = ("any", "any") if description.size == "any" else description.size
    if any(side not in ("any", length) for side, length in zip((width, height), wanted, strict=True)):
        raise DescriptionError(f"takes only a width of {width} and a height of {height}, unlike its --size")
    return None if description.size == "any" else description.size


def _take_floats(model: onnx.ModelProto, description: Description) -> None:
    kind = model.graph.input[0].type.tensor_type
    if kind.elem_type == TensorProto.UINT8:
        if (description.pixel_range, *set(description.mean), *set(description.std)) != (255, 0, 1):
            raise DescriptionError("takes uint8 pixels, so it needs --pixel-range 255 --mean 0 --std 1")
        model.graph.ClearField("value_info")
    elif kind.elem_type != TensorProto.FLOAT:
        name = TensorProto.DataType.Name(kind.elem_type).lower()
        raise EdgecountError(f"takes {name} pixels, and must take float or uint8 ones")
    kind.elem_type = TensorProto.FLOAT


def _for_one_picture(model: onnx.ModelProto, batch: int) -> onnx.ModelProto:
    """An exporter writes the batch that it traced into constants. Verification shows if these are all."""
    model = simplified(model)
    known = onnx_graph.constants(model.graph)
    for node in model.graph.node:
        if node.op_type in ("Reshape", "Expand") and node.input[1] in known:
            shape = numpy_helper.to_array(known[node.input[1]]).copy()
            if shape.size and shape[0] % batch == 0:
                shape[0] //= batch
                node.input[1] = f"{node.name}_shape"
                model.graph.initializer.append(numpy_helper.from_array(shape, node.input[1]))
        elif node.op_type == "Concat":  # a transformer's class token was copied for each picture
            for tensor in (known[name] for name in node.input if name in known):
                if len(tensor.dims) > 1 and tensor.dims[0] == batch:
                    tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor)[:1], tensor.name))
    return model
