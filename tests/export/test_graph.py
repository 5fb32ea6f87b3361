import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from edgecount_export import graph, onnx_graph
from edgecount_runtime.inference.fixed_size import FixedSize
from edgecount_runtime.model.card import Card

CARD = Card(name="tiny", task="level", input=FixedSize(15, 11))


class Residual(nn.Module):
    def __init__(self, *layers):
        super().__init__()
        self.layers = nn.Sequential(*layers)

    def forward(self, features):
        return features + self.layers(features)


@pytest.mark.parametrize(
    ("layers", "convolutions"),
    [
        (lambda: [nn.Conv2d(3, 8, 3, 2, 2, 2), nn.Conv2d(8, 8, 1), nn.Conv2d(8, 4, 1)], 1),
        (lambda: [nn.Conv2d(3, 4, 3), nn.Conv2d(4, 9, 1)], 2),
        (lambda: [nn.Conv2d(3, 4, 3), nn.Conv2d(4, 4, 1, stride=2), nn.Conv2d(4, 4, 1, padding=1)], 3),
        (lambda: [nn.Conv2d(3, 4, 3), Residual(nn.Conv2d(4, 4, 1))], 2),
        (lambda: [nn.Conv2d(3, 3, 3, groups=3), nn.Conv2d(3, 3, 1)], 3),
        (lambda: [Residual(nn.Conv2d(3, 3, 3, padding=1))], 2),
    ],
    ids=["merged", "widening", "moving", "shared", "grouped", "input read twice"],
)
def test_tuning_keeps_the_function(layers, convolutions):
    torch.manual_seed(0)
    network = nn.Sequential(*layers(), nn.Flatten())
    tuned = onnx_graph.with_pixel_input(onnx_graph.tune(graph.trace(network, CARD)))
    assert [node.op_type for node in tuned.graph.node].count("Conv") == convolutions
    bgr = np.random.default_rng(0).integers(0, 256, (1, 11, 15, 3), np.uint8)
    rgb = torch.tensor(bgr[..., [2, 1, 0]].transpose(0, 3, 1, 2) / 255, dtype=torch.float32)
    (got,) = onnxruntime.InferenceSession(tuned.SerializeToString()).run(None, {onnx_graph.PIXELS: bgr})
    np.testing.assert_allclose(got, network(rgb).softmax(dim=1).detach(), rtol=1e-5)
