"""Whom to trust, for cameras and brokers alike."""

import ssl
from pathlib import Path

from edgecount_runtime.errors import describe


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    """Checks the certificate and the host's name, against `ca_file` or else the system's authorities."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise ValueError(f"ca_file: cannot be loaded: {describe(error)}") from error
    # From Python 3.13 the default refuses an authority with no key usage, which `openssl req -x509` omits.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # what the file holds need not be a root
    return context
