"""The HTTP server."""

import base64
import hmac
import json
import logging
import math
import re
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from socketserver import ThreadingTCPServer
from typing import Any

import cv2

from edgecount_runtime.errors import FileError
from edgecount_runtime.live.site import Camera, Web, is_loopback
from edgecount_runtime.live.web.state import SiteState
from edgecount_runtime.outputs.draw import overlay
from edgecount_runtime.outputs.output import Output, Reading

_PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_HEADERS = {
    "Cache-Control": "no-store",  # no frame reaches a browser's disk
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:",
    "Cross-Origin-Resource-Policy": "same-origin",  # no other site can show a picture
    "X-Content-Type-Options": "nosniff",
}
_PICTURE_SIDE = 960

log = logging.getLogger(__name__)


class Page(Output):
    """Serves the readings that it is sent."""

    def __init__(self, settings: Web, cameras: list[Camera], metrics: Callable[[], bytes]) -> None:
        self._server = _Server(settings, SiteState(cameras), metrics)

    def send(self, reading: Reading) -> None:
        self._server.state.update(reading)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingTCPServer):
    """Not `HTTPServer`, which asks DNS for its own name."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, settings: Web, state: SiteState, metrics: Callable[[], bytes]) -> None:
        self.state, self.metrics = state, metrics
        self.token = settings.token.read().encode() if settings.token else None
        host = settings.host
        if ":" in host:
            self.address_family, host = socket.AF_INET6, f"[{host}]"
        try:
            super().__init__((settings.host, settings.port), _Handler)
        except OSError as error:
            raise FileError(f"the page's host and port, {host}:{settings.port}", error) from error
        log.info("the page is at http://%s:%d/", host, self.server_address[1])
        threading.Thread(target=self.serve_forever, args=[0.1], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def handle(self) -> None:
        with suppress(OSError):  # a client may leave at any time
            super().handle()

    def log_message(self, *_: Any) -> None:
        pass

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        state = self.server.state
        pictures = {
            f"/pictures/{n}.jpg": one for n, one in enumerate(state.readings()) if one.picture is not None
        }
        if refusal := self._refusal():
            self._send(refusal.phrase.encode(), "text/plain", refusal)
        elif path in _PAGE:
            name, kind = _PAGE[path]
            self._send(resources.files(__package__).joinpath("page", name).read_bytes(), kind)
        elif path == "/state.json":
            self._send(json.dumps(state.summary()).encode(), "application/json")
        elif path == "/metrics":
            self._send(self.server.metrics(), "text/plain; version=0.0.4; charset=utf-8")
        elif path in pictures:
            self._send(_picture(pictures[path]), "image/jpeg")
        else:
            self._send(b"Not Found", "text/plain", HTTPStatus.NOT_FOUND)

    def _refusal(self) -> HTTPStatus | None:
        if not self.server.token:
            # A web site can point its own name at loopback, but the browser then sends that name.
            host = re.sub(r":\d+$", "", self.headers.get("Host", "")).strip("[]")
            return None if is_loopback(host) else HTTPStatus.FORBIDDEN
        scheme, _, text = self.headers.get("Authorization", "").partition(" ")
        offered = text.encode("latin-1")
        if scheme.lower() == "basic":  # a browser asks for the token as a password
            with suppress(ValueError):
                offered = base64.b64decode(offered).partition(b":")[2]
        return None if hmac.compare_digest(offered, self.server.token) else HTTPStatus.UNAUTHORIZED

    def _send(self, body: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK) -> None:
        self.send_response(status)
        for name, value in (_HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        if status == HTTPStatus.UNAUTHORIZED:
            self.send_header("WWW-Authenticate", 'Basic realm="edgecount", charset="UTF-8"')
        self.end_headers()
        self.wfile.write(body)


def _picture(reading: Reading) -> bytes:
    assert reading.picture is not None
    height, width, _ = reading.picture.shape
    scale = min(1, _PICTURE_SIDE / max(height, width))
    picture = cv2.resize(reading.picture, (math.ceil(width * scale), math.ceil(height * scale)))
    picture = overlay(picture, reading.result, scale)
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
