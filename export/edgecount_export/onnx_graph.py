"""Reading and changing an ONNX graph. It needs no PyTorch."""

import copy
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card

INPUT, PIXELS = "image", "pixels"
WEIGHTED = "Conv", "Gemm", "MatMul"
LEVELS_NODE = "classes_to_levels"
"""It adds up a user's classes, and is no layer of the network."""


def planar(frame: Frame) -> np.ndarray:
    """One frame as a tuned graph takes it."""
    return frame.transpose(2, 0, 1)[None].astype(np.float32)


def tune(plain: onnx.ModelProto) -> onnx.ModelProto:
    """The same function with less work, taking float BGR in [0, 255]."""
    model = copy.deepcopy(plain)
    _fold_colour(model.graph)
    _merge_pointwise(model.graph)
    drop_unused(model.graph)
    return model


def for_any_size(traced: onnx.ModelProto, card: Card) -> onnx.ModelProto:
    """Free the height and width, unless the rule fixes them. Only running another size proves this right."""
    if not card.input.any_size:
        return traced
    model = copy.deepcopy(traced)
    ends = [(model.graph.input[0], ("height", "width"))]
    for end, names in ends + [(output, ("rows", "columns")) for output in model.graph.output]:
        for dim, name in zip(end.type.tensor_type.shape.dim[2:], names, strict=False):
            dim.dim_param = name
    model.graph.ClearField("value_info")
    return model


def with_pixel_input(tuned: onnx.ModelProto) -> onnx.ModelProto:
    """Take uint8 (1, H, W, 3), as OpenCV gives it."""
    model = copy.deepcopy(tuned)
    transposed = take_pixels(model.graph)
    model.graph.node.insert(1, helper.make_node("Cast", [transposed], [INPUT], to=TensorProto.FLOAT))
    return model


def take_pixels(graph: onnx.GraphProto) -> str:
    """Replace the graph's input by uint8 pixels, and return the name of their planar form."""
    batch, channels, height, width = (
        dim.dim_param or dim.dim_value for dim in graph.input[0].type.tensor_type.shape.dim
    )
    graph.input[0].CopyFrom(
        helper.make_tensor_value_info(PIXELS, TensorProto.UINT8, [batch, height, width, channels])
    )
    graph.node.insert(0, helper.make_node("Transpose", [PIXELS], [f"{PIXELS}_planar"], perm=[0, 3, 1, 2]))
    return f"{PIXELS}_planar"


def first_kernel(graph: onnx.GraphProto) -> TensorProto | None:
    """The weights of the one ordinary convolution that reads the input, if nothing else does."""
    readers = [node for node in graph.node if INPUT in node.input and node.op_type != "Shape"]
    if len(readers) == 1 and _is_dense_conv(readers[0]) and _uses(graph)[readers[0].input[1]] == 1:
        return constants(graph).get(readers[0].input[1])
    return None


def head_nodes(graph: onnx.GraphProto) -> list[str]:
    """All from the first upsampling or, without one, the last layer with weights.

    It is little work, which int8 would hurt the most.
    """
    weighted = [
        at for at, node in enumerate(graph.node) if node.op_type in WEIGHTED and node.name != LEVELS_NODE
    ]
    upsampling = (at for at, node in enumerate(graph.node) if node.op_type in ("Resize", "Upsample"))
    first = next(upsampling, max(weighted, default=0))
    return [node.name for node in graph.node[first:]]


def int8_convolutions(graph: onnx.GraphProto) -> Iterator[tuple[onnx.NodeProto, TensorProto]]:
    """Those before the head that have a stored 2-D kernel, each with it."""
    known, head = constants(graph), set(head_nodes(graph))
    for node in graph.node:
        kernel = known.get(node.input[1]) if node.op_type == "Conv" and node.name not in head else None
        if kernel and len(kernel.dims) == 4:
            yield node, kernel


def rename_input(graph: onnx.GraphProto, other: str) -> None:
    """Whatever reads the graph's input reads this instead."""
    for node in nodes(graph):
        node.input[:] = [other if name == INPUT else name for name in node.input]


def set_values(tensor: TensorProto, values: np.ndarray) -> None:
    tensor.CopyFrom(numpy_helper.from_array(np.ascontiguousarray(values, np.float32), tensor.name))


def drop_unused(graph: onnx.GraphProto) -> None:
    needed = {output.name for output in graph.output}
    for node in reversed(list(graph.node)):
        if needed.isdisjoint(node.output):
            graph.node.remove(node)
        else:
            needed.update(name for inner in nodes(node) for name in inner.input)
    for tensor in list(graph.initializer):
        if tensor.name not in needed:
            graph.initializer.remove(tensor)
    graph.ClearField("value_info")


def _fold_colour(graph: onnx.GraphProto) -> None:
    """Move BGR to RGB and the division by 255 into the first kernel, or failing that into a 1×1 one."""
    if kernel := first_kernel(graph):
        set_values(kernel, numpy_helper.to_array(kernel)[:, ::-1] / 255)
        return
    rename_input(graph, "rgb")
    graph.initializer.append(TensorProto(name="bgr_to_rgb"))
    set_values(graph.initializer[-1], np.eye(3)[::-1, :, None, None] / 255)
    graph.node.insert(0, helper.make_node("Conv", [INPUT, "bgr_to_rgb"], ["rgb"], kernel_shape=[1, 1]))


def _merge_pointwise(graph: onnx.GraphProto) -> None:
    """A convolution and a 1×1 one with nothing between them are one convolution."""
    known = constants(graph)
    uses = _uses(graph)
    producers = {node.output[0]: node for node in graph.node}
    for second in list(graph.node):
        first = producers.get(second.input[0]) if _is_dense_conv(second) else None
        if not first or not _is_dense_conv(first) or uses[first.output[0]] > 1:
            continue
        names = [*first.input[1:], *second.input[1:]]
        if len(names) < 4 or any(name not in known for name in names):
            continue
        kernel, bias, mix, offset = (numpy_helper.to_array(known[name]).astype(float) for name in names)
        settings = {item.name: list(item.ints) for item in second.attribute}
        moves = any(settings.get("pads", [])) or set(settings.get("strides", [1])) != {1}
        if mix.shape[2:] != (1, 1) or moves or len(mix) > len(kernel):
            continue
        mix = mix[:, :, 0, 0]
        merged = [f"{second.output[0]}_kernel", f"{second.output[0]}_bias"]
        for name, values in zip(merged, (np.tensordot(mix, kernel, 1), mix @ bias + offset), strict=True):
            graph.initializer.append(TensorProto(name=name))
            set_values(graph.initializer[-1], values)
            known[name] = graph.initializer[-1]
        second.input[:] = [first.input[0], *merged]
        second.ClearField("attribute")
        second.attribute.extend(first.attribute)


def _uses(graph: onnx.GraphProto) -> Counter[str]:
    return Counter(name for node in nodes(graph) for name in node.input)


def _is_dense_conv(node: onnx.NodeProto) -> bool:
    return node.op_type == "Conv" and all(item.i == 1 for item in node.attribute if item.name == "group")


def constants(graph: onnx.GraphProto) -> dict[str, TensorProto]:
    return {tensor.name: tensor for tensor in graph.initializer}


def parts(message: Any) -> Iterator[Any]:
    """A model or a part of one, and all that is inside it: in branches, loops and functions too."""
    yield message
    for field in message.DESCRIPTOR.fields:
        if field.message_type is None:
            continue
        value = getattr(message, field.name)
        is_single = hasattr(value, "DESCRIPTOR")
        for part in [value] * message.HasField(field.name) if is_single else value:
            yield from parts(part)


def nodes(message: Any) -> Iterator[onnx.NodeProto]:
    return (part for part in parts(message) if isinstance(part, onnx.NodeProto))


def drop_notes(model: onnx.ModelProto) -> None:
    """An exporter's notes hold stack traces, with paths of the machine that ran it."""
    for part in parts(model):
        for name in {"metadata_props", "doc_string"}.intersection(part.DESCRIPTOR.fields_by_name):
            part.ClearField(name)
