"""What every page of edgecount stands on: a guarded Flask app, and Waitress to serve it."""

import logging
import socket
import threading
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any

import msgspec
from flask import Blueprint, Flask, Response
from waitress import wasyncore
from waitress.server import BaseWSGIServer, create_server
from werkzeug.exceptions import HTTPException

from edgecount_runtime.errors import FileError
from edgecount_runtime.live.web import guards
from edgecount_runtime.settings import MAX_BYTES

log = logging.getLogger(__name__)


def create_app(page: Path, token: str | None = None) -> Flask:
    """An app that serves the folder `page` at `/`, and the styles and scripts of all pages at `/shared/`.

    Every route that is added to it is guarded, and `abort(status, text)` answers `{"error": text}`.
    """
    app = Flask(__name__, static_folder=page, static_url_path="")
    app.register_blueprint(Blueprint("shared", __name__, static_folder="shared", static_url_path="/shared"))
    app.add_url_rule("/", "index", partial(app.send_static_file, "index.html"))
    app.before_request(partial(guards.check_reader, token))
    app.before_request(guards.check_writer)
    app.after_request(guards.add_headers)
    app.register_error_handler(HTTPException, _refusal)
    return app


def as_json(content: object, status: int = HTTPStatus.OK) -> Response:
    return Response(msgspec.json.encode(content), status, mimetype="application/json")


def as_file(text: str, name: str, kind: str) -> Response:
    """For a browser to save. `name` is our own, and plain."""
    return Response(text, mimetype=kind, headers={"Content-Disposition": f"attachment; filename={name}"})


def _refusal(error: HTTPException) -> Response:
    return as_json({"error": error.description}, error.code or HTTPStatus.INTERNAL_SERVER_ERROR)


class Server:
    """Serves an app at `url`, from threads of its own, until it is closed. Port 0 takes any that is free."""

    def __init__(self, app: Flask, host: str = "127.0.0.1", port: int = 0) -> None:
        family, shown = (socket.AF_INET6, f"[{host}]") if ":" in host else (socket.AF_INET, host)
        listener = socket.socket(family, socket.SOCK_STREAM)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((host, port))
        except OSError as error:
            listener.close()
            raise FileError(f"the page's host and port, {shown}:{port}", error) from error
        self.url = f"http://{shown}:{listener.getsockname()[1]}/"
        logging.getLogger("waitress").setLevel(logging.ERROR)  # it warns of each request that waits
        self._connections: dict[int, Any] = {}
        server = create_server(
            app,
            self._connections,
            sockets=[listener],
            asyncore_use_poll=True,
            channel_timeout=20,
            log_socket_errors=False,
            max_request_body_size=MAX_BYTES,
            # Past these sizes it would use a temporary file, and no frame may reach the disk.
            inbuf_overflow=2**31,
            outbuf_overflow=2**31,
        )
        assert isinstance(server, BaseWSGIServer)
        self._server, self._thread = server, threading.Thread(target=server.run, daemon=True)
        self._thread.start()
        log.info("the page is at %s", self.url)

    def close(self) -> None:
        """Requests that are under way get a moment to finish."""
        self._server.task_dispatcher.shutdown(timeout=1)
        trigger: Any = self._server.trigger  # its stubs say int
        trigger.pull_trigger(partial(wasyncore.close_all, self._connections))  # in the server's own thread
        self._thread.join(1)
