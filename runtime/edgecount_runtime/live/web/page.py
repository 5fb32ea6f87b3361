"""The page of `watch`, as one of its outputs."""

import time
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path

import msgspec
from flask import Response, abort, request

from edgecount_runtime.analytics.days import local_time, time_zone
from edgecount_runtime.live.site import Camera, Layout, Site, key_first
from edgecount_runtime.live.site_editor import EditedMeanwhileError, SiteEditor
from edgecount_runtime.live.web import pictures
from edgecount_runtime.live.web.camera_view import TREND_SECONDS, CameraView
from edgecount_runtime.live.web.heat import MAX_HOURS
from edgecount_runtime.live.web.history_routes import HistoryRoutes
from edgecount_runtime.live.web.server import Server, as_file, as_json, create_app
from edgecount_runtime.media.images import Frame
from edgecount_runtime.model.card import Card
from edgecount_runtime.outputs.history.recorder import Recorder
from edgecount_runtime.outputs.output import Output, Reading
from edgecount_runtime.results import RESULT_OF_TASK
from edgecount_runtime.settings import Table


class _Change(Table):
    revision: str
    layout: Layout


class Page(Output):
    """Serves the readings that it is sent. `docs/api.md` describes each route."""

    def __init__(
        self,
        site: Site,
        card: Card,
        editor: SiteEditor,
        history: Recorder | None,
        metrics: Callable[[], bytes],
    ) -> None:
        assert site.web
        self._card, self._editor, self._zone = card, editor, time_zone(site.time_zone)
        self._has_history = bool(history)
        self._views = {camera.name: CameraView(camera, self._zone) for camera in site.cameras}
        app = create_app(
            Path(__file__).with_name("static"), site.web.token.read() if site.web.token else None
        )
        app.get("/state.json")(self._state)
        app.get("/pictures/<int:number>.jpg")(self._picture)
        app.get("/heat/<int:number>.jpg")(self._heat)
        app.get("/trails/<int:number>.json")(self._trails)
        app.get("/layouts/<int:number>.json")(self._layout)
        app.put("/layouts/<int:number>.json")(self._save_layout)
        app.get("/layouts/<int:number>.toml")(self._layout_text)
        app.get("/metrics")(
            lambda: Response(metrics(), content_type="text/plain; version=0.0.4; charset=utf-8")
        )
        if history:
            HistoryRoutes(history.path, history.names, self._zone).add_to(app)
        self.server = Server(app, site.web.host, site.web.port)

    def send(self, reading: Reading) -> None:
        self._views[reading.camera].update(reading)

    def close(self) -> None:
        self.server.close()

    def _state(self) -> Response:
        card, seconds = self._card, _whole_number("trend", TREND_SECONDS, least=0)
        model = {"name": card.name, "counts": RESULT_OF_TASK[card.task].has_count}
        model |= {
            "has_map": card.has_map,
            "finds_heads": card.input.finds_heads,
            "thresholds": card.thresholds,
        }
        cameras = [
            view.state(seconds) | {"unsaved": self._editor.unsaved.get(name)}
            for name, view in self._views.items()
        ]
        now = local_time(int(time.time()), self._zone).isoformat()
        site = {"time": now, "model": model, "history": self._has_history, "trend_seconds": TREND_SECONDS}
        return as_json(site | {"cameras": cameras})

    def _picture(self, number: int) -> Response:
        reading, width = self._view(number).latest, _whole_number("width", pictures.MAX_SIDE)
        return Response(pictures.live_picture(_frame(reading), reading.result, width), mimetype="image/jpeg")

    def _heat(self, number: int) -> Response:
        view, width = self._view(number), _whole_number("width", pictures.MAX_SIDE)
        people = view.heat.total(_whole_number("hours", MAX_HOURS))
        return Response(pictures.heat_picture(_frame(view.latest), people, width), mimetype="image/jpeg")

    def _trails(self, number: int) -> Response:
        return as_json(self._view(number).trails())

    def _layout(self, number: int) -> Response:
        layout, revision = self._editor.layout(camera := self._camera(number))
        state = {"running": layout == camera.layout, "unsaved": self._editor.unsaved.get(camera.name)}
        return as_json({"revision": revision, "layout": layout} | state)

    def _save_layout(self, number: int) -> Response:
        try:
            change = msgspec.json.decode(request.data, type=_Change)
            self._editor.save(self._camera(number), change.layout, change.revision)
        except EditedMeanwhileError as error:
            abort(HTTPStatus.CONFLICT, str(error))
        except (ValueError, msgspec.DecodeError) as error:
            abort(HTTPStatus.BAD_REQUEST, key_first(str(error)).removeprefix("layout, "))
        return self._layout(number)

    def _layout_text(self, number: int) -> Response:
        return as_file(self._editor.text(self._camera(number)), self._editor.text_name, "application/toml")

    def _view(self, number: int) -> CameraView:
        if number >= len(self._views):
            abort(HTTPStatus.NOT_FOUND, "there is no such camera")
        return list(self._views.values())[number]

    def _camera(self, number: int) -> Camera:
        return self._view(number).camera


def _frame(reading: Reading) -> Frame:
    if reading.picture is None:
        abort(HTTPStatus.NOT_FOUND, "the camera gives no picture just now")
    return reading.picture


def _whole_number(name: str, most: int, least: int = 1) -> int:
    """A parameter that is `most` if it is not given, or is more."""
    number = request.args.get(name, type=int) if name in request.args else most
    if number is None or number < least:
        abort(HTTPStatus.BAD_REQUEST, f"{name}: must be a whole number from {least}")
    return min(number, most)
