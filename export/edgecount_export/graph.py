"""A PyTorch network as an ONNX graph."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from edgecount_export.onnx_graph import INPUT, drop_notes
from edgecount_export.onnx_graph import tune as tune
from edgecount_export.tasks import TASKS
from edgecount_runtime.model.card import Card

OPSET = 18
_FREE_SIDES = [dict.fromkeys((2, 3), torch.export.Dim.AUTO)]


def network_input(frames: Tensor) -> Tensor:
    """uint8 BGR frames (N, H, W, 3) as every network takes them: RGB in [0, 1], (N, 3, H, W). Or grey."""
    # Stacking the channels is several times as fast as `flip`.
    return torch.stack(frames.unbind(3)[::-1], 3).permute(0, 3, 1, 2).float().div_(255)


def example_input(card: Card) -> Tensor:
    return torch.zeros(1, card.input.channels, card.input.height, card.input.width)


def free_sides(card: Card) -> list[dict[int, Any]] | None:
    """The `dynamic_shapes` of `torch.export`."""
    return _FREE_SIDES if card.input.any_size else None


class _WithHead(nn.Module):
    def __init__(self, network: nn.Module, card: Card) -> None:
        super().__init__()
        self.network, self._finish = network, TASKS[card.task].finish

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        outputs = self.network(images)
        main, *others = (outputs,) if isinstance(outputs, Tensor) else outputs
        return self._finish(main), *others


def with_head(network: nn.Module, card: Card) -> nn.Module:
    """The network as it is exported: it gives a tuple of the rule's outputs, the first being the task's."""
    return _WithHead(network, card).eval()


def trace(network: nn.Module, card: Card) -> onnx.ModelProto:
    """What `torch.onnx.export` gives: a graph that takes `network_input`."""
    # For the other networks, freeing the sides afterwards gives a plainer graph.
    any_size = card.input.any_size and getattr(network, "computes_with_size", False)
    return to_onnx(with_head(network, card), example_input(card), card.input.outputs, any_size)


def to_onnx(network: nn.Module, example: Tensor, outputs: Sequence[str], any_size: bool) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists every torchvision op that it skips
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network,
            (example,),
            input_names=[INPUT],
            output_names=list(outputs),
            opset_version=OPSET,
            dynamic_shapes=_FREE_SIDES if any_size else None,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    drop_notes(model)
    return model
