"""What can show that a description is wrong, though the network runs."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray

from edgecount_export.foreign.description import Description, DescriptionError
from edgecount_export.foreign.network import Network
from edgecount_export.foreign.simplifying import open_graph
from edgecount_export.onnx_graph import WEIGHTED, drop_unused
from edgecount_runtime.engines import OUTPUT
from edgecount_runtime.inference.input_rules import InputRule
from edgecount_runtime.media.images import Frame, read_image

TOLERANCE, FEW_PEOPLE = 0.01, 5
"""A share of the expected count, or of a few people if it is less; or a probability."""


def check_scaling(network: Network, description: Description, frames: list[Frame]) -> None:
    """Refuse to scale pixels for a network that does that itself, as many from Keras do."""
    model = network.sized(frames[0].shape[1::-1])
    (source,) = model.graph.input
    first = next((node.input[0] for node in model.graph.node if node.op_type in WEIGHTED), source.name)
    if first == source.name:
        return
    model.graph.ClearField("output")
    model.graph.output.append(onnx.ValueInfoProto(name=first))
    drop_unused(model.graph)
    session, axis = open_graph(model), 3 if network.channels_last else 1
    fed = [np.moveaxis(description.network_input(frame), 1, axis) for frame in frames[:2]]
    gain = np.subtract(*(session({source.name: one})[first] for one in fed)).std() / np.subtract(*fed).std()
    span = gain * description.pixel_range / np.mean(description.std)
    # Networks are trained on pixels of a few units, or of 255.
    if gain and not (0.5 < gain < 2 or 0.3 < span < 12 or 100 < span < 300):
        raise DescriptionError(
            f"scales its pixels by {gain:.2g} itself, so its first layer would get {span:.2g} from black to "
            "white; --pixel-range, --mean and --std must say only what is done before the network"
        )


def check_example(
    raw: Callable[[Frame], NDArray[np.float32]], rule: InputRule, description: Description
) -> None:
    """The picture is fed as `predict` will feed it, and must give what the user's own code gave."""
    assert description.example is not None
    frame = rule.fit(read_image(Path(description.example), rule.needed_side).frame)
    if description.task == "level":
        got, limit = raw(frame), TOLERANCE
    else:
        got = rule.feed(lambda pixels: {OUTPUT: raw(pixels)[None, None]}, frame)[OUTPUT].sum().reshape(1)
        limit = TOLERANCE * max(description.expected[0], FEW_PEOPLE)
    if not np.abs(got - description.expected).max() <= limit:
        ours, theirs = (",".join(f"{value:.4g}" for value in each) for each in (got, description.expected))
        raise DescriptionError(
            f"gives {ours} for {description.example}, not {theirs}; check --colour, --pixel-range, --mean, "
            f"--std and {'--labels' if description.labels else '--count-scale'}, and how your code resizes"
        )
