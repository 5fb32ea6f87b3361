"""Opening a foreign ONNX file. It runs no code, and reads nothing outside its own folder."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from edgecount_export.onnx_graph import drop_notes, nodes, parts
from edgecount_runtime.errors import ModelError, describe
from edgecount_runtime.model.file import MAX_BYTES

NEWEST_IR = 10
"""Later versions of the container only add types that no network here has, and older engines refuse them."""

_HALVES = TensorProto.FLOAT16, TensorProto.BFLOAT16
_QUANTISED = "QLinear", "DequantizeLinear", "ConvInteger", "MatMulInteger", "DynamicQuantize"


def read_onnx(path: Path) -> onnx.ModelProto:
    """The whole model, with its external weights inside and fp32 in place of fp16."""
    model = _parse(path)
    for tensor in (part for part in parts(model) if isinstance(part, TensorProto)):
        if tensor.data_location == TensorProto.EXTERNAL:
            _read_external(tensor, path)
    _widen(model)
    drop_notes(model)
    # Old exporters list the weights among the inputs.
    weights = {tensor.name for tensor in model.graph.initializer}
    for value in [value for value in model.graph.input if value.name in weights]:
        model.graph.input.remove(value)
    model.ir_version = min(max(model.ir_version, 4), NEWEST_IR)
    return model


def is_quantised(model: onnx.ModelProto) -> bool:
    return any(node.op_type.startswith(_QUANTISED) for node in nodes(model))


def _parse(path: Path) -> onnx.ModelProto:
    not_onnx = "is not an ONNX file, or is damaged or cut short"
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ModelError(path, "is larger than any model file (2 GB)")
        if not path.is_file():
            raise ModelError(path, "is not a file")
        content = path.read_bytes()
    except OSError as error:
        raise ModelError(path, error) from error
    if content.startswith(b"version https://git-lfs"):
        raise ModelError(path, "is only a Git LFS pointer; fetch the file with `git lfs pull`")
    try:
        model = onnx.load_model_from_string(content)
    except Exception as error:  # protobuf's own
        raise ModelError(path, not_onnx) from error
    if not (model.opset_import and model.graph.input and model.graph.output):
        raise ModelError(path, not_onnx)
    return model


def _read_external(tensor: TensorProto, path: Path) -> None:
    """onnx refuses a place outside the folder, and links."""
    place = next((entry.value for entry in tensor.external_data if entry.key == "location"), "")
    try:
        onnx.external_data_helper.load_external_data_for_tensor(tensor, str(path.absolute().parent))
    except (OSError, ValueError, RuntimeError, onnx.checker.ValidationError) as error:
        raise ModelError(
            path,
            f"keeps weights in {place}, which must be a whole, plain file in its folder: {describe(error)}",
        ) from error
    # Whatever onnx's version, no engine must go looking for the file again.
    tensor.data_location = TensorProto.DEFAULT
    tensor.ClearField("external_data")


def _widen(model: onnx.ModelProto) -> None:
    """An RK3399 has no fp16 arithmetic, and every fp16 number is an fp32 one."""
    for part in parts(model):
        if isinstance(part, TensorProto) and part.data_type in _HALVES:
            part.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(part).astype(np.float32), part.name))
        elif isinstance(part, onnx.TypeProto.Tensor) and part.elem_type in _HALVES:
            part.elem_type = TensorProto.FLOAT
        elif isinstance(part, onnx.AttributeProto) and part.name in ("to", "dtype") and part.i in _HALVES:
            part.i = TensorProto.FLOAT
