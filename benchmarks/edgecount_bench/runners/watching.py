"""The pipeline of a site's camera: all that `watch` does with a frame, but for its outputs."""

import json
from pathlib import Path

from edgecount_bench.schema import Cameras
from edgecount_runtime.live.camera_meter import CameraMeter
from edgecount_runtime.live.site import Camera, checked
from edgecount_runtime.media.images import Frame
from edgecount_runtime.predictor import Predictor
from edgecount_runtime.results import Result

_ALWAYS_HEALTHY = {"min_detail": 0, "frozen_after": 0, "still_after": 0}
"""A dark or frozen picture is not counted, and would pass for a cheap one."""


class Watching:
    def __init__(self, model: Predictor, cameras: Cameras, *, whole: bool) -> None:
        """With `whole`, nothing is kept from the last frame, as when all of the picture changes."""
        path = Path(cameras.settings)
        changes = _ALWAYS_HEALTHY | ({"full_pass_every": 0} if whole else {})
        camera = checked(json.loads(path.read_bytes()) | changes, Camera, path)
        self._camera, self._meter, self._rate, self._number = (
            camera,
            CameraMeter(camera, model),
            cameras.rate,
            0,
        )

    def preprocess(self, frame: Frame) -> Frame:
        return self._camera.upright(frame)

    def network(self, frame: Frame) -> Result | None:
        self._number += 1
        return self._meter.read(frame, self._number, self._number / self._rate).result

    def postprocess(self, result: Result | None) -> Result | None:
        return result
