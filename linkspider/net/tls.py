"""The TLS context for outgoing connections."""

import ssl
from functools import cache
from pathlib import Path

import certifi

from linkspider.errors import SettingsError


@cache
def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    """Return a context that trusts the system's certificate authorities, Mozilla's and those in `ca_file`."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    # Python 3.13 enables strict verification, which rejects certificates that browsers accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    try:
        if ca_file:
            context.load_verify_locations(cadata=ca_file.read_text("ascii", "ignore"))
    except (OSError, ValueError):
        raise SettingsError(f"ca_file: {ca_file} holds no readable certificate in PEM form") from None
    return context
