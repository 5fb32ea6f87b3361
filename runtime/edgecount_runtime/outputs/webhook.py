"""Events to a URL, from a thread of their own."""

import base64
import json
import logging
import string
import threading
import time
from collections import deque
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from urllib.parse import SplitResult, quote, unquote, urlsplit

from edgecount_runtime.analytics.alerts import Event
from edgecount_runtime.errors import describe
from edgecount_runtime.media.address import checked_url
from edgecount_runtime.outputs.output import MAX_WAITING_EVENTS, Output, Reading
from edgecount_runtime.settings import Secret, Table
from edgecount_runtime.tls import tls_context

_TIMEOUT_SECONDS, _LONGEST_RETRY_SECONDS, _FINISH_SECONDS = 10, 30, 1

log = logging.getLogger(__name__)


class Webhook(Table):
    """A site's `[webhook]` table."""

    url: str | Secret
    token: Secret | None = None
    ca_file: Path | None = None

    def __post_init__(self) -> None:
        if self.ca_file and self.parts().scheme != "https":
            raise ValueError("ca_file: is only for a url that starts with https://")
        if self.parts().scheme == "https":
            tls_context(self.ca_file)

    def __repr__(self) -> str:
        return f"Webhook({self.parts().hostname})"  # its path is often the secret

    def parts(self) -> SplitResult:
        url = self.url if isinstance(self.url, str) else self.url.read()
        if not url.strip().lower().startswith(("http://", "https://")):
            raise ValueError("url: must start with http:// or https://")
        try:
            return urlsplit(checked_url(url))
        except ValueError as error:
            raise ValueError(f"url: {error}") from None


class WebhookSender(Output):
    """Posts each event in turn, until it is taken or refused. It follows no redirect and uses no proxy."""

    def __init__(self, settings: Webhook) -> None:
        self._url = url = settings.parts()
        self._tls = tls_context(settings.ca_file) if url.scheme == "https" else None
        self._headers = {"Content-Type": "application/json", "User-Agent": "edgecount"}
        if settings.token:
            self._headers["Authorization"] = f"Bearer {settings.token.read()}"
        elif url.username:
            login = unquote(f"{url.username}:{url.password or ''}").encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        self._waiting: deque[Event] = deque(maxlen=MAX_WAITING_EVENTS)
        self._changed = threading.Condition()
        self._problem: str | None = None
        threading.Thread(target=self._post_forever, daemon=True).start()

    def send(self, reading: Reading) -> None:
        if reading.events:
            with self._changed:
                self._waiting.extend(reading.events)
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: not self._waiting, _FINISH_SECONDS):
                log.warning("webhook %s: events not delivered: %d", self._url.hostname, len(self._waiting))

    def _post_forever(self) -> None:
        wait = 1
        while True:
            with self._changed:
                event = self._changed.wait_for(lambda: self._waiting)[0]
            if not self._settle(event):
                time.sleep(wait)
                wait = min(2 * wait, _LONGEST_RETRY_SECONDS)
                continue
            with self._changed:
                wait = 1
                if self._waiting[0] is event:  # or it was pushed out meanwhile
                    self._waiting.popleft()
                self._changed.notify_all()

    def _settle(self, event: Event) -> bool:
        """False if it is worth another try."""
        try:
            status = self._post(event)
        except (OSError, HTTPException, ValueError) as error:  # only the first kind never repeats the URL
            cause = describe(error) if isinstance(error, OSError) else "does not answer in HTTP"
            self._report(f"{cause}; trying again")
            return False
        busy = status >= 500 or status in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
        outcome = "trying again" if busy else "the event is dropped"
        self._report(None if status < 300 else f"answers with HTTP status {status}; {outcome}")
        return not busy

    def _post(self, event: Event) -> int:
        host, port = self._url.hostname or "", self._url.port
        connection = (
            HTTPSConnection(host, port or 443, timeout=_TIMEOUT_SECONDS, context=self._tls)
            if self._tls
            else HTTPConnection(host, port or 80, timeout=_TIMEOUT_SECONDS)
        )
        target = (self._url.path or "/") + (self._url.query and f"?{self._url.query}")
        body = json.dumps(event._asdict() | {"text": str(event)})
        with closing(connection):
            connection.request("POST", quote(target, string.punctuation), body, self._headers)
            return connection.getresponse().status

    def _report(self, problem: str | None) -> None:
        if problem and problem != self._problem:
            log.warning("webhook %s: %s", self._url.hostname, problem)
        self._problem = problem
