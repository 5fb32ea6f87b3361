"""A model whose answer is known, for the tests of `watch`: each red square is one person."""

import json
from pathlib import Path

import cv2
import numpy as np
from onnx import helper, numpy_helper, parser

from edgecount_runtime.inference.scales import Scales
from edgecount_runtime.inference.tiling import Tiles
from edgecount_runtime.model.card import Card
from edgecount_runtime.model.file import envelope, seal
from http_support import get, put
from scenarios.watch.rig import until

SQUARE = 16

_GRAPH = """
<ir_version: 9, opset_import: ["" : 17]>
squares (uint8[1, H, W, 3] pixels) => (float[1, 1, h, w] output) {
    floats = Cast <to = 1> (pixels)
    planes = Transpose <perm = [0, 3, 1, 2]> (floats)
    redness = Conv <strides = [8, 8]> (planes, red_less_green)
    is_red = Greater (redness, limit)
    output = Where (is_red, quarter, nobody)
}
"""


_HEAD_GRAPH = """
<ir_version: 9, opset_import: ["" : 17]>
heads (uint8[1, H, W, 3] pixels) => (float[1, 1, h, w] output, float[1, 1, h, w] size) {
    floats = Cast <to = 1> (pixels)
    planes = Transpose <perm = [0, 3, 1, 2]> (floats)
    redness = Conv (planes, red_less_green)
    is_red = Greater (redness, limit)
    shares = Where (is_red, share, nobody)
    output = Conv <strides = [8, 8], pads = [8, 8, 8, 8]> (shares, bump)
    zeros = Mul (output, nobody)
    size = Add (zeros, log_side)
}
"""


def write_square_counter(path):
    kernel = np.broadcast_to(np.array([0, -1, 1])[:, None, None] / 64, (1, 3, 8, 8))
    rule = Tiles(1024, 1024, step=8, cell=8, tile=1024, margin=8)
    return _write_model(path, _GRAPH, rule, red_less_green=kernel, limit=128, quarter=0.25, nobody=0)


def write_head_finder(path):
    """The same with heads, in frames of 192×128, for squares that are apart and anywhere."""
    ramp = np.interp(np.arange(24), [-0.5, 7.5, 15.5, 23.5], [0, 1, 1, 0]) / 2
    ramp *= 1 + np.arange(24) / 1e4  # no two cells tie for a peak
    rule = Scales(192, 128, 8, 8, 1024, 8, largest_head=64, small_head=2, threshold=0.4, crowded=9)
    constants = {"limit": 128, "share": 1 / SQUARE**2, "nobody": 0, "log_side": np.log(SQUARE)}
    kernels = {"red_less_green": np.reshape([0, -1, 1], (1, 3, 1, 1)), "bump": [[np.outer(ramp, ramp)]]}
    return _write_model(path, _HEAD_GRAPH, rule, **constants, **kernels)


def _write_model(path, graph, rule, **constants):
    model = parser.parse_model(graph)
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(np.array(value, np.float32), name))
    card = Card(name="squares", task="density", input=rule)
    helper.set_model_props(model, {"edgecount": envelope(card)})
    path.write_bytes(seal(model.SerializeToString()))
    return path


_noise = np.random.default_rng(0)


def scene(left=0, right=0, size=(192, 128)):
    """A chequered floor with sensor noise, and so many people in each half."""
    width, height = size
    rows, columns = np.indices((height, width)) // 8
    grey = 80 + 60 * ((rows + columns) % 2) + _noise.integers(0, 12, (height, width))
    frame = np.repeat(grey[..., None], 3, axis=2).astype(np.uint8)
    for start, people in (0, left), (width // 2, right):
        for person in range(people):
            y, x = (SQUARE * index for index in divmod(person, width // 2 // SQUARE))
            frame[y : y + SQUARE, start + x : start + x + SQUARE] = (0, 0, 255)
    return frame


def people_at(*places):
    """A scene with a person centred on each (x, y)."""
    frame = scene()
    for x, y in np.rint(places).astype(int).reshape(-1, 2).tolist():
        cv2.rectangle(frame, (x - 8, y - 8), (x + 7, y + 7), (0, 0, 255), cv2.FILLED)
    return frame


def film(frames):
    writer = cv2.VideoWriter("clip.avi", cv2.VideoWriter.fourcc(*"MJPG"), 10, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return "clip.avi"


def line_table(name="gate"):
    return f"[[camera.line]]\nname = {json.dumps(name)}\npoints = [[0.5, 1], [0.5, 0]]\n"


def halves(left="left", right="right"):
    return f"""
[[camera.zone]]
name = {json.dumps(left)}
polygon = [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]
thresholds = [2, 4]
area = 2
[[camera.zone]]
name = {json.dumps(right)}
polygon = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]
"""


def camera_table(source, name="door", **settings):
    """A camera that reacts at once."""
    quick = {"name": name, "source": str(source), "rate": 10, "timeout": 2, "smoothing": 0, "hold": 0}
    return "[[camera]]\n" + "".join(
        f"{key} = {json.dumps(value)}\n" for key, value in (quick | settings).items()
    )


def mqtt_table(port, more=""):
    return f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\ntopic = "site"\n{more}\n'


def write_site(*tables):
    Path("site.toml").write_text("\n".join(tables))
    return Path("site.toml")


def page_of(watch):
    return until(lambda: [line for line in watch.log if line.startswith("the page is at")])[0].split()[-1]


def save_layout(page, **layout):
    """Give the first camera this layout."""
    revision = json.loads(get(f"{page}layouts/0.json")[1])["revision"]
    status, answer = put(f"{page}layouts/0.json", {"revision": revision, "layout": layout})
    assert status == 200, answer
