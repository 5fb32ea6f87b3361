"""The page on which the user corrects the proposed heads."""

import logging
import os
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import closing
from http import HTTPStatus
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from flask import Flask, Response, abort, request

from edgecount.adapting.agreement import Labelled
from edgecount.adapting.folder import Folder
from edgecount.data.labels.orientation import Orientation
from edgecount_runtime.errors import EdgecountError, describe
from edgecount_runtime.live.web.server import Server, as_json, create_app

Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
Places = list[tuple[Fraction, Fraction]]

log = logging.getLogger(__name__)


def review(folder: Folder, learnt: Sequence[Labelled], kept_out: Sequence[Labelled], port: int) -> None:
    """Serve the page until the user is done with it."""
    done = threading.Event()
    with closing(
        Server(review_app(folder, in_order(learnt) + in_order(kept_out), done), port=port)
    ) as server:
        log.info("correct some frames there, and press Train; what you have saved is kept if you stop")
        # With no desktop, a text browser would take over the terminal.
        if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        done.wait()


def in_order(frames: Sequence[Labelled]) -> list[Labelled]:
    """The most doubtful first."""
    return sorted(frames, key=lambda one: -one.doubt)


def review_app(folder: Folder, frames: Sequence[Labelled], done: threading.Event) -> Flask:
    """Places are fractions of a frame's width and height."""
    app, saving = create_app(Path(__file__).with_name("page")), threading.Lock()
    names = [one.sample.path.relative_to(folder.frames).as_posix() for one in frames]
    sizes = {name: Orientation.of(folder.frames / name).upright_size for name in names}
    labels = folder.read_labels()

    def known(name: str) -> str:
        return name if name in sizes else abort(HTTPStatus.NOT_FOUND, "there is no such frame")

    @app.get("/frames.json")
    def listing() -> Response:
        def places(name: str, points: np.ndarray) -> object:
            return (points[:, :2] / sizes[name]).clip(0, 1).tolist()

        return as_json(
            [
                {
                    "name": name,
                    "heads": places(name, labels.get(name, one.sample.points)),
                    "doubtful": places(name, one.doubtful),
                    "saved": name in labels,
                }
                for name, one in zip(names, frames, strict=True)
            ]
        )

    @app.get("/frames/<path:name>")
    def picture(name: str) -> Response:
        return Response((folder.frames / known(name)).read_bytes(), mimetype="image/jpeg")

    @app.put("/labels/<path:name>")
    def save(name: str) -> Response:
        """`null` takes a frame's corrections back."""
        size = sizes[known(name)]
        try:
            places = msgspec.json.decode(request.data, type=Places | None)
        except msgspec.DecodeError as error:
            abort(HTTPStatus.BAD_REQUEST, str(error))
        nonlocal labels
        with saving:
            changed = {other: points for other, points in labels.items() if other != name}
            if places is not None:
                changed[name] = (np.reshape(places, (-1, 2)) * size).astype(np.float32)
            try:
                folder.write_labels(changed)
            except (OSError, EdgecountError) as error:
                abort(HTTPStatus.INTERNAL_SERVER_ERROR, describe(error))
            labels = changed
        return as_json({})

    @app.post("/done")
    def finish() -> Response:
        done.set()
        return as_json({})

    return app
