"""Who may ask, and what a browser may do with the answer."""

import hmac
import re
from http import HTTPStatus

from flask import Response, abort, request

from edgecount_runtime.settings import is_loopback

_HEADERS = {
    "Cache-Control": "no-store",  # no frame reaches a browser's disk
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",  # no other site can show a picture
    "X-Content-Type-Options": "nosniff",
}
_SIGN_IN = """<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>Sign in to edgecount</title>
<h1>Sign in to edgecount</h1>
<p>Your browser asks for a user name and a password. Type any name, and <b>the token as the password</b>.
<p>The token is the secret that <code>token</code> names, under <code>[web]</code> in the site file.
A program sends it as <code>Authorization: Bearer TOKEN</code>.
<p><a href="">Sign in</a>
</html>
"""


def check_reader(token: str | None) -> Response | None:
    """The refusal of a request that lacks the token or, where there is none, is not for loopback."""
    if not token:
        # A web site can point its own name at loopback, but the browser then sends that name.
        if not is_loopback(re.sub(r":\d+$", "", request.headers.get("Host", "")).strip("[]")):
            abort(HTTPStatus.FORBIDDEN, "without a token, only requests for localhost are answered")
        return None
    if hmac.compare_digest(_offered_token(), token.encode()):
        return None
    # With the Basic challenge, each of an open page's requests would bring up the browser's dialog.
    scheme = "Bearer" if "X-Requested-With" in request.headers else "Basic"
    challenge = {"WWW-Authenticate": f'{scheme} realm="edgecount", charset="UTF-8"'}
    return Response(_SIGN_IN, HTTPStatus.UNAUTHORIZED, challenge)


def check_writer() -> None:
    """Refuse a change that another site asks for, since a browser adds its saved token to that too."""
    if request.method in ("GET", "HEAD", "OPTIONS"):
        return
    # Browsers send the first header to HTTPS and loopback alone. It holds whatever a proxy does to Host.
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if site != "same-origin" and (site or (origin and origin.partition("://")[2] != request.host)):
        abort(HTTPStatus.FORBIDDEN, "another site may change nothing; a proxy must pass the Host header on")
    if not request.is_json:  # which no form can send, nor another site's script
        abort(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "a change needs Content-Type: application/json")


def add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response


def _offered_token() -> bytes:
    scheme, _, text = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "basic":
        return text.encode("latin-1")  # the header's own bytes
    return (request.authorization.password or "").encode() if request.authorization else b""
