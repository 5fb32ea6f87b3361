"""A user's PyTorch module as a `Network`."""

import copy
import re
from collections.abc import Iterator, Mapping

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from edgecount_export import graph
from edgecount_export.errors import ConversionError
from edgecount_export.foreign.description import Description, DescriptionError
from edgecount_export.foreign.network import Network
from edgecount_export.foreign.rules import working_size
from edgecount_runtime.engines import Tensors
from edgecount_runtime.errors import EngineError, describe


class _Flat(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        return tuple(tensor for _, tensor in _named(self.module(picture)))


def from_module(given: nn.Module, description: Description) -> Network:
    """The caller's module keeps its mode, device and precision."""
    if not isinstance(given, nn.Module):
        raise DescriptionError("is neither a module nor a path; load a state dict into its module first")
    if description.size is None:
        raise DescriptionError("needs --size: a width and a height or, for a counter, any")
    bare = given.module if isinstance(given, nn.DataParallel | nn.parallel.DistributedDataParallel) else given
    module = copy.deepcopy(bare).cpu().float().eval()

    @torch.no_grad()
    def run(picture: NDArray[np.float32]) -> Tensors:
        try:
            return {name: tensor.detach().numpy() for name, tensor in _named(module(torch.tensor(picture)))}
        except Exception as error:  # a module raises anything
            raise EngineError(f"PyTorch failed: {describe(error)}") from error

    size = None if description.size == "any" else description.size
    width, height = size or working_size(lambda frame: run(description.network_input(frame)))
    example = torch.zeros(1, description.channels, height, width)
    names = [f"output_{number}" for number in range(len(run(example.numpy())))]
    return Network(_trace(_Flat(module).eval(), example, names, any_size=size is None), run, size)


def _trace(module: nn.Module, example: Tensor, names: list[str], any_size: bool) -> onnx.ModelProto:
    try:
        return graph.to_onnx(module, example.clone(), names, any_size)  # tracing marks its free sides
    except Exception as error:  # tracing raises whatever the module does
        if any_size:
            # PyTorch cannot trace "any multiple of 32", as a U-Net needs. Such a graph is mostly the
            # same at every size, and verification runs others.
            return _trace(module, example, names, any_size=False)
        cause: BaseException = error
        while cause.__cause__:  # the outer errors only say which step failed
            cause = cause.__cause__
        if lacking := re.search(r"No ONNX function found for .*?'([\w.]+)'", str(cause)):
            raise ConversionError(f"PyTorch's ONNX exporter lacks the operator {lacking[1]}") from error
        raise ConversionError(f"PyTorch cannot export it to ONNX: {describe(cause)}") from error


def _named(outputs: object, name: str = "") -> Iterator[tuple[str, Tensor]]:
    """Each tensor under its key or position."""
    if isinstance(outputs, Tensor):
        yield name or "0", outputs
    elif isinstance(outputs, Mapping | list | tuple):
        for key, part in outputs.items() if isinstance(outputs, Mapping) else enumerate(outputs):
            yield from _named(part, f"{name}.{key}" if name else str(key))
