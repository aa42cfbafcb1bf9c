"""Conditional requests, which save downloading a page that has not changed since an earlier run."""

from collections.abc import Mapping
from typing import NamedTuple

from linkspider.core.extract.document import Document

_MAX_VALIDATOR_LENGTH = 500


class CacheValidators(NamedTuple):
    """The ETag and Last-Modified headers of a response."""

    etag: str | None
    last_modified: str | None

    def to_request_headers(self) -> dict[str, str]:
        conditions = {"If-None-Match": self.etag, "If-Modified-Since": self.last_modified}
        return {name: value for name, value in conditions.items() if value}


class CachedPage(NamedTuple):
    """A page from an earlier run, to be reused if the server responds with 304."""

    validators: CacheValidators
    document: Document  # its page_text holds only the title


def parse_validators(headers: Mapping[str, str], is_logged_in: bool) -> CacheValidators | None:
    """Return the validators of a response, or None if it has no reliable ones or must not be stored."""
    etag, modified = (_valid_header_value(headers.get(name, "")) for name in ("etag", "last-modified"))
    varies = set(headers.get("vary", "").lower().replace(",", " ").split()) - {"accept-encoding"}
    # Last-Modified cannot show a second change within the same second, or that the page differs by login.
    if modified == headers.get("date") or "*" in varies or (varies and is_logged_in):
        modified = None
    if not (etag or modified) or "no-store" in headers.get("cache-control", "").lower():
        return None
    return CacheValidators(etag, modified)


def _valid_header_value(value: str) -> str | None:
    if 0 < len(value) <= _MAX_VALIDATOR_LENGTH and value.isascii() and value.isprintable():
        return value
    return None
