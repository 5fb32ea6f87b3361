"""Checking a camera's certificate."""

import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from edgecount_runtime.media.capture import Capture
from edgecount_runtime.tls import tls_context


def camera_context(host: str, port: int, capture: Capture) -> ssl.SSLContext:
    """A camera's own certificate seldom names its address, and identifies it without that."""
    context = tls_context(capture.ca_file)
    if capture.ca_file:
        shown = ssl.get_server_certificate((host, port), timeout=capture.timeout).encode()
        context.check_hostname = b"".join(shown.split()) not in b"".join(capture.ca_file.read_bytes().split())
    return context


@contextmanager
def ffmpeg_trust(host: str, port: int, capture: Capture) -> Iterator[dict[str, str]]:
    """Options with which FFmpeg accepts just the certificate that Python has verified.

    PyAV's FFmpeg does not know where this system keeps its authorities, and gives no reason for a refusal.
    """
    context = camera_context(host, port, capture)
    with (
        socket.create_connection((host, port), capture.timeout) as plain,
        context.wrap_socket(plain, server_hostname=host) as secured,
    ):
        certificate = secured.getpeercert(binary_form=True) or b""
        fields: Any = secured.getpeercert()
    names = [value for kind, value in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [value for part in fields["subject"] for kind, value in part if kind == "commonName"]
    # In memory, since a container may have nowhere to write.
    with os.fdopen(os.memfd_create("certificate"), "wb", buffering=0) as file:
        file.write(ssl.DER_cert_to_PEM_cert(certificate).encode())
        name = host if context.check_hostname or not names else names[0]
        yield {"tls_verify": "1", "ca_file": f"/dev/fd/{file.fileno()}", "verifyhost": name}
