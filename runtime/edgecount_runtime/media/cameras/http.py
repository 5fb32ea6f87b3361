"""HTTP cameras: MJPEG, snapshots, and video such as MPEG-TS."""

import base64
import string
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http import HTTPStatus
from http.client import HTTPS_PORT, HTTPException, HTTPResponse
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urlsplit

from edgecount_runtime.errors import InputError
from edgecount_runtime.media.cameras.certificates import camera_context
from edgecount_runtime.media.cameras.jpegs import MAX_PICTURE_BYTES, START, split_jpegs
from edgecount_runtime.media.cameras.packets import (
    SILENT,
    Packet,
    RefusedError,
    picture_packet,
    video_packets,
)
from edgecount_runtime.media.capture import Capture
from edgecount_runtime.media.images import Frame, decode_image

_CHUNK_BYTES = 2**16
_NO_VIDEO = "gives neither pictures nor video; is it the address of the camera's web page?"


@contextmanager
def connect(url: str, capture: Capture, wanted: Callable[[], bool]) -> Iterator[Iterator[Packet]]:
    """`wanted` waits until a frame is wanted, or none ever will be. A snapshot is fetched only then."""
    client = _Client(url, capture)
    with ExitStack() as stack:

        def packets() -> Iterator[Packet]:
            try:
                while wanted():
                    with client.get() as response:
                        if not _holds_pictures(response):
                            yield from _video(response, capture.timeout, stack)
                            return
                        count = 0
                        for content in _pictures(response, capture.timeout):
                            count += 1
                            yield picture_packet(partial(_decode, content))
                    if count != 1:
                        raise ValueError(SILENT if count else _NO_VIDEO)
            except HTTPException:  # its text can repeat the URL's parameters
                raise ValueError("breaks off, or does not answer in HTTP") from None

        yield packets()


def _holds_pictures(response: HTTPResponse) -> bool:
    kind, start = response.headers.get_content_type(), response.peek(_CHUNK_BYTES)
    if kind.startswith(("multipart/", "image/")) or "jp" in kind:
        return True
    return start.lstrip().startswith((b"--", START, b"Content-"))


def _pictures(response: HTTPResponse, timeout: float) -> Iterator[bytes]:
    kind = response.headers.get_content_type()
    is_whole = kind.startswith("image/") and (response.length or "jp" not in kind)
    if is_whole and (response.length or 0) <= MAX_PICTURE_BYTES:
        yield response.read(MAX_PICTURE_BYTES)
        return
    deadline = time.monotonic() + timeout

    def chunks() -> Iterator[bytes]:
        while chunk := response.read1(_CHUNK_BYTES):
            if time.monotonic() > deadline:  # bytes come, but no picture
                raise TimeoutError
            yield chunk

    for content in split_jpegs(chunks()):
        yield content
        deadline = time.monotonic() + timeout


def _decode(content: bytes) -> Frame:
    try:
        return decode_image(content, "picture").frame
    except InputError as error:
        raise ValueError(f"sends a picture that {error.args[1]}") from error


def _video(response: HTTPResponse, timeout: float, stack: ExitStack) -> Iterator[Packet]:
    import av

    options = {"protocol_whitelist": "none", "analyzeduration": "500000"}  # a playlist may fetch nothing
    try:
        container = stack.enter_context(av.open(_Unbuffered(response), "r", container_options=options))
    except av.FFmpegError:
        raise ValueError(_NO_VIDEO) from None
    return video_packets(container, timeout)


class _Unbuffered:
    """Gives what has come, where `read` would wait to fill FFmpeg's buffer."""

    def __init__(self, response: HTTPResponse) -> None:
        self._response = response

    def read(self, size: int = -1, /) -> bytes:
        with suppress(OSError, HTTPException):  # to FFmpeg, a lost connection is the end
            return self._response.read1(size)
        return b""


class _Client:
    """Sends a password once for each request. urllib's handlers try a wrong one six times."""

    def __init__(self, url: str, capture: Capture) -> None:
        parts = urlsplit(url)
        self._host, self._timeout = parts.hostname or "", capture.timeout
        self._login = unquote(parts.username or ""), unquote(parts.password or "")
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._url = quote(bare, string.punctuation, errors="surrogateescape")
        handlers: list[request.BaseHandler] = [request.ProxyHandler({})]
        if parts.scheme == "https":
            context = camera_context(self._host, parts.port or HTTPS_PORT, capture)
            handlers.append(request.HTTPSHandler(context=context))
        self._opener = request.build_opener(*handlers)

    def get(self, url: str | None = None, authorization: str | None = None) -> HTTPResponse:
        asking = request.Request(url or self._url, headers={"Cache-Control": "no-cache"})
        if authorization:
            asking.add_unredirected_header("Authorization", authorization)
        try:
            response: HTTPResponse = self._opener.open(asking, timeout=self._timeout)
        except HTTPError as error:
            error.close()
            may_log_in = not authorization and any(self._login) and urlsplit(error.url).hostname == self._host
            if error.code == HTTPStatus.UNAUTHORIZED and may_log_in:
                challenges = error.headers.get_all("WWW-Authenticate", [])
                return self.get(error.url, self._authorization(error.url, challenges))
            if error.code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise RefusedError from None
            raise ValueError(f"answers with HTTP status {error.code}") from None
        except URLError as error:
            raise (error.reason if isinstance(error.reason, OSError) else ValueError(_NO_VIDEO)) from None
        return response

    def _authorization(self, url: str, challenges: list[str]) -> str:
        passwords = request.HTTPPasswordMgrWithDefaultRealm()
        passwords.add_password(None, url, *self._login)
        digest = request.HTTPDigestAuthHandler(passwords)
        for scheme, _, fields in (challenge.partition(" ") for challenge in challenges):
            if scheme.lower() == "digest":
                with suppress(ValueError, IndexError, URLError):  # an algorithm that urllib lacks
                    parsed = request.parse_keqv_list(list(filter(None, request.parse_http_list(fields))))
                    if answer := digest.get_authorization(request.Request(url), parsed):
                        return f"Digest {answer}"
        return f"Basic {base64.b64encode(':'.join(self._login).encode()).decode()}"
