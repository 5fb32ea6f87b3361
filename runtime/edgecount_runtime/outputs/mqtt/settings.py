"""A site's `[mqtt]` table."""

import re
import socket
import ssl
from pathlib import Path
from typing import Annotated

from msgspec import Meta, field

from edgecount_runtime.errors import describe
from edgecount_runtime.settings import Secret, Table, check_host
from edgecount_runtime.tls import tls_context


class Mqtt(Table):
    host: Annotated[str, Meta(min_length=1)]
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    username: str | None = None
    password: Secret | None = None
    tls: bool = False
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    topic: str = field(default_factory=lambda: f"edgecount/{socket.gethostname()}")
    home_assistant: bool = True
    discovery_prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        check_host(self.host)
        for key, topic in ("topic", self.topic), ("discovery_prefix", self.discovery_prefix):
            if not (re.fullmatch(r"[^$+#][^+#]{0,199}(?<!/)", topic) and topic.isprintable()):
                raise ValueError(f"{key}: must be up to 200 characters, with no + or #, first $ or last /")
        if self.password and not self.username:
            raise ValueError("password: needs a username")
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("tls: must be true where ca_file or cert_file is given")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file: needs a cert_file")
        self.tls_context()

    def tls_context(self) -> ssl.SSLContext | None:
        if not self.tls:
            return None
        context = tls_context(self.ca_file)
        if self.cert_file:
            try:
                context.load_cert_chain(self.cert_file, self.key_file, password="")  # never a prompt
            except OSError as error:
                raise ValueError(
                    f"cert_file: with its key_file, cannot be loaded: {describe(error)}"
                ) from error
        return context
