"""The page of `watch`, as one of its outputs."""

import math
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

import cv2
from flask import Response, abort

from edgecount_runtime.live.site import Camera, Web
from edgecount_runtime.live.web.server import Server, as_json, create_app
from edgecount_runtime.live.web.state import SiteState
from edgecount_runtime.outputs.draw import overlay
from edgecount_runtime.outputs.output import Output, Reading

_PICTURE_SIDE = 960


class Page(Output):
    """Serves the readings that it is sent."""

    def __init__(self, settings: Web, cameras: list[Camera], metrics: Callable[[], bytes]) -> None:
        self._state = state = SiteState(cameras)
        app = create_app(
            Path(__file__).with_name("static"), settings.token.read() if settings.token else None
        )

        @app.get("/state.json")
        def summary() -> Response:
            return as_json(state.summary())

        @app.get("/metrics")
        def prometheus() -> Response:
            return Response(metrics(), content_type="text/plain; version=0.0.4; charset=utf-8")

        @app.get("/pictures/<int:number>.jpg")
        def picture(number: int) -> Response:
            readings = state.readings()
            if number >= len(readings) or readings[number].picture is None:
                abort(HTTPStatus.NOT_FOUND)
            return Response(_picture(readings[number]), mimetype="image/jpeg")

        self._server = Server(app, settings.host, settings.port)

    def send(self, reading: Reading) -> None:
        self._state.update(reading)

    def close(self) -> None:
        self._server.close()


def _picture(reading: Reading) -> bytes:
    assert reading.picture is not None
    height, width, _ = reading.picture.shape
    scale = min(1, _PICTURE_SIDE / max(height, width))
    picture = cv2.resize(reading.picture, (math.ceil(width * scale), math.ceil(height * scale)))
    picture = overlay(picture, reading.result, scale)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
